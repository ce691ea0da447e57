import {
  to = deadletter_pipeline.orders
  identity = {
    name    = "orders-worker"
    project = "my-project" # optional
  }
}
