# { min_seconds = 90, max_seconds = 540 }
output "retry_window" {
  value = provider::deadletter::retry_window(10, "10s", "60s")
}
