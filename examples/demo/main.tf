terraform {
  required_providers {
    deadletter = { source = "terraform.local/deadletter/deadletter" }
  }
}

variable "consumer_url" {
  description = "Where the orders are pushed to."
  type        = string
  default     = "https://orders.example.com/push"
}

resource "deadletter_pipeline" "orders" {
  name  = "orders-worker"
  topic = "orders"

  push_config {
    push_endpoint = var.consumer_url
  }
}
