terraform {
  required_providers {
    deadletter = { source = "terraform.local/deadletter/deadletter" }
  }
}

# Every argument is optional. With none, GOOGLE_PROJECT and application default credentials are used.
provider "deadletter" {
  project        = "my-project"
  default_labels = { team = "payments" }
}

resource "deadletter_pipeline" "orders" {
  name  = "orders-worker"
  topic = "orders"
}
