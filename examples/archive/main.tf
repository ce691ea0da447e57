# Keeps a copy of every dead letter in BigQuery, past Pub/Sub's 31 days and after a replay or a purge.

terraform {
  required_providers {
    deadletter = { source = "terraform.local/deadletter/deadletter" }
    google     = { source = "registry.terraform.io/hashicorp/google" }
  }
}

variable "dataset" {
  description = "An existing dataset of the project."
  type        = string
  default     = "operations"
}

resource "google_bigquery_table" "dead_letters" {
  dataset_id = var.dataset
  table_id   = "orders_dead_letters"
  schema     = file("${path.module}/schema.json")

  time_partitioning {
    type  = "DAY"
    field = "publish_time"
  }
}

resource "deadletter_pipeline" "orders" {
  name  = "orders-worker"
  topic = "orders"

  # The pipeline lets the service agent write to the table. For Avro files instead, give bucket = "NAME".
  archive {
    bigquery_table = "${google_bigquery_table.dead_letters.project}.${var.dataset}.${google_bigquery_table.dead_letters.table_id}"
  }
}

output "last_week" {
  description = "A query for the dead letters of the last seven days."
  value       = <<-SQL
    SELECT publish_time, JSON_VALUE(attributes.CloudPubSubDeadLetterSourceDeliveryCount) AS deliveries,
      SAFE_CONVERT_BYTES_TO_STRING(data) AS payload
    FROM `${deadletter_pipeline.orders.archive[0].bigquery_table}`
    WHERE publish_time > TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 7 DAY)
    ORDER BY publish_time DESC
  SQL
}
