# Any one of these. A name alone is in the provider's project.
terraform import deadletter_pipeline.orders projects/my-project/subscriptions/orders-worker
terraform import deadletter_pipeline.orders my-project/orders-worker
terraform import deadletter_pipeline.orders orders-worker
