resource "deadletter_pipeline" "orders" {
  name  = "orders-worker"
  topic = "orders"
}

# terraform apply -invoke=action.deadletter_probe.orders
action "deadletter_probe" "orders" {
  config {
    subscription = deadletter_pipeline.orders.id
    payload      = jsonencode({ order = "not a number" })
  }
}
