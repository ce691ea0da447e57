# Several pipelines, one place for their dead letters. Each dead letter names its source, so
# `deadletter replay refunds-worker` takes only that pipeline's and leaves the rest.

terraform {
  required_providers {
    deadletter = { source = "terraform.local/deadletter/deadletter" }
  }
}

# One pipeline owns the shared topic and its subscription. If it is destroyed first, they stay for the others.
resource "deadletter_pipeline" "orders" {
  name              = "orders-worker"
  topic             = "orders"
  dead_letter_topic = "payments-dlq"

  # Its conditions on dead letters count those of all three pipelines.
  alert {}
}

resource "deadletter_pipeline" "others" {
  for_each = toset(["refunds", "invoices"])

  name  = "${each.key}-worker"
  topic = each.key

  dead_letter_topic        = deadletter_pipeline.orders.dead_letter_topic_id
  dead_letter_subscription = deadletter_pipeline.orders.dead_letter_subscription_id
  manage_dead_letter_topic = false
}
