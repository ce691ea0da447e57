resource "deadletter_pipeline" "a_b_c_d" {
  name                             = "a.b~c+d"
  topic                            = "e.v~e+nts"
  filter                           = "attributes.say = \"$${x} \\\"né\\\"\"\n  AND attributes:other"
  isolate_replays                  = true
  enable_exactly_once_delivery     = true
  enable_message_ordering          = true
  minimum_backoff                  = "0.5s"
  expiration_ttl                   = "40d"
  topic_message_retention_duration = "2d"
  allowed_persistence_regions      = ["europe-west1", "europe-west4"]
  labels                           = { team = "shop" }

  alert {
    dead_letter_threshold = 3
    stuck_after           = "2h"
  }

  archive {
    bigquery_table = "test-project.logs.dead"
  }
}

resource "deadletter_pipeline" "pushed" {
  name            = "pushed"
  topic           = "jobs"
  minimum_backoff = "0s"
  maximum_backoff = "0s"

  push_config {
    push_endpoint = "https://example.com/in"

    oidc_token {
      service_account_email = "pusher@test-project.iam.gserviceaccount.com"
    }

    no_wrapper {}
  }

  dead_letter_push_config {
    push_endpoint = "https://example.com/dead"
  }
}

resource "deadletter_pipeline" "table" {
  name                     = "table"
  topic                    = "theirs"
  manage_topic             = false
  dead_letter_topic        = deadletter_pipeline.pushed.dead_letter_topic_id
  dead_letter_subscription = deadletter_pipeline.pushed.dead_letter_subscription_id
  manage_dead_letter_topic = false

  bigquery_config {
    table          = "test-project.logs.events"
    write_metadata = true
  }
}
