terraform {
  required_providers {
    deadletter = { source = "terraform.local/deadletter/deadletter" }
  }
}
