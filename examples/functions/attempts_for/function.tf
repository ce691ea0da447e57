# 16 attempts: an outage of a quarter of an hour makes no dead letters.
resource "deadletter_pipeline" "orders" {
  name  = "orders-worker"
  topic = "orders"

  minimum_backoff       = "1m"
  maximum_backoff       = "10m"
  max_delivery_attempts = provider::deadletter::attempts_for("15m", "1m", "10m")
}
