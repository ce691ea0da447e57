# A rebuild or -replace recreates the subscription, and Google's pull clients then stop with NOT_FOUND.
# subscription_generation rises each time, so the same apply can restart them.

terraform {
  required_providers {
    deadletter = { source = "terraform.local/deadletter/deadletter" }
  }
}

variable "filter" {
  description = "The subscription's filter. Changing it rebuilds the subscription."
  type        = string
  default     = null
}

variable "max_delivery_attempts" {
  description = "Changing this updates the subscription in place, and restarts nothing."
  type        = number
  default     = 5
}

variable "restart_command" {
  description = "Restarts the consumers, such as: kubectl rollout restart deployment/orders-worker"
  type        = string
  default     = "echo restart the consumers"
}

resource "deadletter_pipeline" "orders" {
  name  = "orders-worker"
  topic = "orders"

  filter                      = var.filter
  max_delivery_attempts       = var.max_delivery_attempts
  allow_subscription_recreate = true
}

# If Terraform manages the consumers, put the generation in their pod template instead:
#   annotations = { subscription-generation = deadletter_pipeline.orders.subscription_generation }
resource "terraform_data" "restart" {
  triggers_replace = {
    subscription = deadletter_pipeline.orders.id
    generation   = deadletter_pipeline.orders.subscription_generation
  }

  provisioner "local-exec" {
    command = var.restart_command
  }
}
