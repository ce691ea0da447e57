variable "project" {
  description = "The project's id. Default: the Google provider's."
  type        = string
  default     = null
}

variable "topic" {
  description = "The id of the topic to create."
  type        = string
}

variable "consumers" {
  description = "The consumers by name. Each gets the subscription <topic>-<name>, from which its member may pull."
  type = map(object({
    member                      = string
    filter                      = optional(string)
    max_delivery_attempts       = optional(number)
    ack_deadline_seconds        = optional(number)
    allow_subscription_recreate = optional(bool)
  }))

  validation {
    condition     = alltrue([for consumer in var.consumers : can(regex("^[a-zA-Z]+:.", consumer.member))])
    error_message = "A member starts with its kind, as in serviceAccount:billing@my-project.iam.gserviceaccount.com."
  }
}

variable "notification_channels" {
  description = "Whom each consumer's alert policy tells. Null makes no policies."
  type        = set(string)
  default     = null
}

variable "labels" {
  description = "Labels for every topic and subscription."
  type        = map(string)
  default     = {}
}
