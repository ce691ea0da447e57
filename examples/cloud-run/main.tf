# Pushes a topic's messages to a private Cloud Run service. A reply other than 102, 200, 201, 202 or 204 is a failed delivery.

terraform {
  required_providers {
    deadletter = { source = "terraform.local/deadletter/deadletter" }
    google     = { source = "registry.terraform.io/hashicorp/google" }
  }
}

variable "service" {
  description = "The name of an existing Cloud Run service."
  type        = string
}

variable "region" {
  description = "The service's region."
  type        = string
}

data "google_cloud_run_v2_service" "worker" {
  name     = var.service
  location = var.region
}

# Whoever applies needs iam.serviceAccounts.actAs on this account. The Pub/Sub service agent signs as it through
# roles/pubsub.serviceAgent; where the agent lacks that role, give it roles/iam.serviceAccountTokenCreator on the account.
resource "google_service_account" "pusher" {
  account_id   = "orders-pusher"
  display_name = "Pushes orders to Cloud Run"
}

resource "google_cloud_run_v2_service_iam_member" "pusher" {
  name     = var.service
  location = var.region
  role     = "roles/run.invoker"
  member   = "serviceAccount:${google_service_account.pusher.email}"
}

resource "deadletter_pipeline" "orders" {
  name  = "orders-worker"
  topic = "orders"

  # For push this is the request's time limit, so it must cover a cold start.
  ack_deadline_seconds  = 60
  max_delivery_attempts = 10

  push_config {
    push_endpoint = "${data.google_cloud_run_v2_service.worker.uri}/orders"

    oidc_token {
      service_account_email = google_service_account.pusher.email
      audience              = data.google_cloud_run_v2_service.worker.uri
    }
  }

  # Without the grant every push is refused, and good messages become dead letters.
  depends_on = [google_cloud_run_v2_service_iam_member.pusher]
}
