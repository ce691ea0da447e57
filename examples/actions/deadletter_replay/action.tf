resource "deadletter_pipeline" "orders" {
  name  = "orders-worker"
  topic = "orders"
}

# terraform apply -invoke=action.deadletter_replay.orders
action "deadletter_replay" "orders" {
  config {
    subscription = deadletter_pipeline.orders.id
    rate         = 50
  }
}
