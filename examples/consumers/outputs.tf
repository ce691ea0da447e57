output "topic_id" {
  description = "The path to publish to."
  value       = google_pubsub_topic.this.id
}

output "consumers" {
  description = "Each consumer's subscriptions, and how long a failing message is retried."
  value = {
    for name, pipeline in deadletter_pipeline.consumer : name => {
      subscription_id             = pipeline.id
      dead_letter_subscription_id = pipeline.dead_letter_subscription_id
      retry_window                = pipeline.retry_window
    }
  }
}
