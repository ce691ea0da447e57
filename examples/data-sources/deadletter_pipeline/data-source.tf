# Outside the check block: inside one, it would make every `plan -detailed-exitcode` exit with 2.
data "deadletter_pipeline" "orders" {
  name = "orders-worker"
}

check "orders_are_handled" {
  assert {
    condition     = data.deadletter_pipeline.orders.error_count == 0
    error_message = join("\n", data.deadletter_pipeline.orders.findings[*].message)
  }

  # The backlog is null until Cloud Monitoring has a sample.
  assert {
    condition     = coalesce(data.deadletter_pipeline.orders.dead_letter_backlog, 0) == 0
    error_message = "Dead letters are waiting. Look at them with: deadletter peek orders-worker"
  }
}
