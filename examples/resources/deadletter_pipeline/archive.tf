resource "google_bigquery_table" "dead_letters" {
  dataset_id = "operations"
  table_id   = "dead_letters"

  # data is BYTES because a JSON column would reject the malformed payloads that you want to keep.
  schema = jsonencode([
    { name = "subscription_name", type = "STRING" },
    { name = "message_id", type = "STRING" },
    { name = "publish_time", type = "TIMESTAMP" },
    { name = "attributes", type = "JSON" },
    { name = "data", type = "BYTES" },
  ])
}

resource "deadletter_pipeline" "payments" {
  name  = "payments-worker"
  topic = "payments"

  archive {
    bigquery_table = google_bigquery_table.dead_letters.id
  }
}
