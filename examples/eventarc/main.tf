# Eventarc makes a push subscription for each trigger, and has no setting for
# dead letters. This adds them, and leaves the subscription to Eventarc.

terraform {
  required_providers {
    deadletter = { source = "terraform.local/deadletter/deadletter" }
    google     = { source = "registry.terraform.io/hashicorp/google" }
  }
}

variable "region" {
  description = "The region of the trigger and of the service."
  type        = string
}

variable "service" {
  description = "The Cloud Run service that handles the events."
  type        = string
}

variable "service_account" {
  description = "The email address of an account that may invoke the service."
  type        = string
}

resource "google_pubsub_topic" "orders" {
  name = "orders"
}

resource "google_eventarc_trigger" "orders" {
  name            = "orders"
  location        = var.region
  service_account = var.service_account

  matching_criteria {
    attribute = "type"
    value     = "google.cloud.pubsub.topic.v1.messagePublished"
  }

  transport {
    pubsub {
      topic = google_pubsub_topic.orders.id
    }
  }

  destination {
    cloud_run_service {
      service = var.service
      region  = var.region
    }
  }
}

resource "deadletter_pipeline" "orders" {
  # Eventarc picks this name, so the first plan does not know it.
  name                = google_eventarc_trigger.orders.transport[0].pubsub[0].subscription
  manage_subscription = false

  dead_letter_topic     = "orders-dlq"
  max_delivery_attempts = 10
}
