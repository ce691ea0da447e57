package finding

// Code names a kind of finding. Codes are public: scripts match on them, so none is ever renamed.
type Code string

// Codes for messages that are lost or stuck.
const (
	PublisherGrantMissing          Code = "publisher-grant-missing"
	SubscriberGrantMissing         Code = "subscriber-grant-missing"
	TopicMissing                   Code = "topic-missing"
	SubscriptionMissing            Code = "subscription-missing"
	SubscriptionOrphaned           Code = "subscription-orphaned"
	SubscriptionDetached           Code = "subscription-detached"
	SubscriptionTopicChanged       Code = "subscription-topic-changed"
	DeadLetterPolicyChanged        Code = "dead-letter-policy-changed"
	DeadLetterTopicMissing         Code = "dead-letter-topic-missing"
	DeadLetterSubscriptionMissing  Code = "dead-letter-subscription-missing"
	DeadLetterSubscriptionOrphaned Code = "dead-letter-subscription-orphaned"
	DeadLetterLoop                 Code = "dead-letter-loop"
	ExportFailing                  Code = "export-failing"
	RebuildUnfinished              Code = "rebuild-unfinished"
	DeadLetterRebuildUnfinished    Code = "dead-letter-rebuild-unfinished"
	ArchiveMissing                 Code = "archive-missing"
	ArchiveGrantMissing            Code = "archive-grant-missing"
)

// Codes for messages that will be, or may be.
const (
	DeadLetterPolicyMissing        Code = "dead-letter-policy-missing"
	DeadLetterSubscriptionExpires  Code = "dead-letter-subscription-expires"
	DeadLetterSubscriptionFiltered Code = "dead-letter-subscription-filtered"
	GrantUnverified                Code = "grant-unverified"
	RetryOutlastsRetention         Code = "retry-outlasts-retention"
	SettingDiffers                 Code = "setting-differs"
	AlertChanged                   Code = "alert-changed"
	OwnedElsewhere                 Code = "owned-elsewhere"
	Unreadable                     Code = "unreadable"
)

// Codes of advice.
const (
	SubscriptionExpires Code = "subscription-expires"
	NoBackoff           Code = "no-backoff"
	AlertMissing        Code = "alert-missing"
)

// Codes that only RocketMQ has.
const (
	InstanceStopped     Code = "instance-stopped"
	DeadLetterTopicType Code = "dead-letter-topic-type-forbidden"
	RetryPolicyChanged  Code = "retry-policy-changed"
	CreateUnfinished    Code = "create-unfinished"
	ContactGroupMissing Code = "contact-group-missing"
	NoRetries           Code = "no-retries"
)

// Codes lists every code, so that a misspelt one can be refused.
func Codes() []Code {
	return []Code{
		PublisherGrantMissing, SubscriberGrantMissing, TopicMissing, SubscriptionMissing, SubscriptionOrphaned,
		SubscriptionDetached, SubscriptionTopicChanged, DeadLetterPolicyChanged, DeadLetterTopicMissing,
		DeadLetterSubscriptionMissing, DeadLetterSubscriptionOrphaned, DeadLetterLoop, ExportFailing,
		RebuildUnfinished, DeadLetterRebuildUnfinished, ArchiveMissing, ArchiveGrantMissing,
		DeadLetterPolicyMissing, DeadLetterSubscriptionExpires, DeadLetterSubscriptionFiltered, GrantUnverified,
		RetryOutlastsRetention, SettingDiffers, AlertChanged, OwnedElsewhere, Unreadable,
		SubscriptionExpires, NoBackoff, AlertMissing,
		InstanceStopped, DeadLetterTopicType, RetryPolicyChanged, CreateUnfinished, ContactGroupMissing, NoRetries,
	}
}
