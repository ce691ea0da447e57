# Start the sandbox first: deadletter sandbox --listen 127.0.0.1:8085

provider "deadletter" {
  project       = "test-project"
  emulator_host = "127.0.0.1:8085"
}

run "create" {}

run "an_update_restarts_nothing" {
  variables {
    max_delivery_attempts = 10
  }

  assert {
    condition     = terraform_data.restart.triggers_replace.generation == 1
    error_message = "The consumers were restarted, though their subscription stayed."
  }
}

run "a_rebuild_restarts_the_consumers" {
  variables {
    filter = "attributes.region = \"eu\""
  }

  assert {
    condition     = terraform_data.restart.triggers_replace.generation == 2
    error_message = "The subscription was recreated, and the consumers were not restarted."
  }
}
