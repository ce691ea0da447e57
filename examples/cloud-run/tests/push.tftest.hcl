# Start the sandbox first: deadletter sandbox --listen 127.0.0.1:8085

provider "deadletter" {
  project       = "test-project"
  emulator_host = "127.0.0.1:8085"
}

# The sandbox has neither Cloud Run nor service accounts.
mock_provider "google" {
  mock_data "google_cloud_run_v2_service" {
    defaults = { uri = "https://worker.example.com" }
  }

  mock_resource "google_service_account" {
    defaults = { email = "orders-pusher@test-project.iam.gserviceaccount.com" }
  }
}

variables {
  service = "worker"
  region  = "europe-west1"
}

run "create" {}

run "pushes_are_signed_for_the_service" {
  command = plan

  plan_options {
    mode = refresh-only
  }

  assert {
    condition     = deadletter_pipeline.orders.push_config[0].oidc_token[0].audience == "https://worker.example.com"
    error_message = "Cloud Run takes only a token whose audience is the service's own URL."
  }

  assert {
    condition     = length(deadletter_pipeline.orders.drift) == 0
    error_message = "The pipeline is broken."
  }
}
