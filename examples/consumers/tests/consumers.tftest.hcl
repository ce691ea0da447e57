# Start the sandbox first: deadletter sandbox --listen 127.0.0.1:8085

provider "deadletter" {
  emulator_host = "127.0.0.1:8085"
}

provider "google" {
  project                          = "test-project"
  access_token                     = "unused"
  pubsub_custom_endpoint           = "http://127.0.0.1:8085/v1/"
  resource_manager_custom_endpoint = "http://127.0.0.1:8085/v1/"
}

variables {
  topic                 = "orders"
  notification_channels = ["1234567890"]
  consumers = {
    billing = { member = "serviceAccount:billing@test-project.iam.gserviceaccount.com", max_delivery_attempts = 10 }
    export  = { member = "serviceAccount:export@test-project.iam.gserviceaccount.com", filter = "attributes.region = \"eu\"" }
  }
}

run "a_member_needs_its_kind" {
  command = plan

  variables {
    consumers = { billing = { member = "billing@test-project.iam.gserviceaccount.com" } }
  }

  expect_failures = [var.consumers]
}

run "each_consumer_has_its_own_dead_letters" {
  assert {
    condition     = output.consumers.billing.dead_letter_subscription_id == "projects/test-project/subscriptions/orders-billing-dlq-sub"
    error_message = "The dead letters of billing are kept elsewhere."
  }

  assert {
    condition     = output.consumers.billing.retry_window.max_seconds == 9 * 600 && output.consumers.export.retry_window.max_seconds == 4 * 600
    error_message = "One consumer's attempts changed the other's."
  }
}

# A plan clears drift, since it plans the repair. A refresh shows it.
run "the_consumers_grants_leave_the_agents_in_place" {
  command = plan

  plan_options {
    mode = refresh-only
  }

  assert {
    condition     = alltrue([for pipeline in deadletter_pipeline.consumer : length(pipeline.drift) == 0])
    error_message = "A pipeline is broken."
  }
}

run "a_new_filter_rebuilds_only_that_consumer" {
  variables {
    consumers = {
      billing = { member = "serviceAccount:billing@test-project.iam.gserviceaccount.com", max_delivery_attempts = 10 }
      export  = { member = "serviceAccount:export@test-project.iam.gserviceaccount.com", allow_subscription_recreate = true }
    }
  }

  assert {
    condition     = [for pipeline in deadletter_pipeline.consumer : pipeline.subscription_generation] == [1, 2]
    error_message = "Export should have been rebuilt, and billing not."
  }
}
