# terraform query -generate-config-out=pipelines.tf
list "deadletter_pipeline" "found" {
  provider = deadletter

  # Without this, Terraform stops at 100 results. A project has at most 10,000 subscriptions.
  limit = 10000
}
