package pipeline

import (
	"fmt"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
)

// Change is one create or update of a pipeline.
type Change struct {
	Prior *Spec // nil for a create
	Want  Spec
	// Drift is what the plan showed. Together with the changed arguments, it bounds what an apply may delete.
	Drift finding.Drift
}

func (c Change) prior() Spec {
	if c.Prior == nil {
		return Spec{}
	}
	return *c.Prior
}

// Immutables lists the changed arguments for whose sake the subscription must be deleted and made anew.
func (c Change) Immutables() []string {
	if c.Prior == nil || !c.Want.Manage.Subscription || c.Drift.Has(finding.SubscriptionMissing) {
		return nil
	}
	var arguments []string
	if !c.Prior.Topic.IsZero() && c.Prior.Topic != c.Want.Topic || c.Drift.Has(finding.SubscriptionTopicChanged) {
		arguments = append(arguments, "topic")
	}
	if !SameFilter(c.Prior.Filter, c.Want.Filter) {
		arguments = append(arguments, "filter")
	}
	if c.Prior.Ordering != c.Want.Ordering {
		arguments = append(arguments, "enable_message_ordering")
	}
	if c.Prior.IsolateReplays != c.Want.IsolateReplays {
		arguments = append(arguments, "isolate_replays")
	}
	return arguments
}

// Rebuilds reports whether the plan shows that the subscription is deleted and made anew.
func (c Change) Rebuilds() bool {
	if c.Prior == nil || !c.Want.Manage.Subscription {
		return false
	}
	return len(c.Immutables()) > 0 ||
		c.Drift.Has(finding.SubscriptionOrphaned, finding.SubscriptionDetached, finding.RebuildUnfinished) ||
		c.Prior.Topic.IsZero() && !c.Drift.Has(finding.SubscriptionMissing)
}

// NewGeneration reports whether the subscription will be a new object after the apply.
func (c Change) NewGeneration() bool {
	return c.Rebuilds() || c.Prior != nil && c.Want.Manage.Subscription && c.Drift.Has(finding.SubscriptionMissing)
}

// showsNewReader reports whether the plan shows that a subscription of the dead-letter topic is made anew.
func (c Change) showsNewReader(code finding.Code, name Ref) bool {
	return c.Prior == nil || c.Prior.DeadLetterTopic != c.Want.DeadLetterTopic || !c.Prior.Manages(name) ||
		c.Drift.Has(code, finding.DeadLetterTopicMissing)
}

// Leaving is the prior pipeline, restricted to the managed parts that the new one no longer names.
func (c Change) Leaving() Spec {
	leaving := c.prior().Restrict(func(ref Ref) bool { return !c.Want.Names(ref) })
	leaving.Alert, leaving.ForceDestroy = nil, c.Want.ForceDestroy
	return leaving
}

// Cautions lists what a reader of the plan should know and no diff says.
func (c Change) Cautions() []Problem {
	var p problems
	was, want := c.prior(), c.Want
	if want.Manage.Subscription {
		p.shortens("message_retention_duration", was.Retention, want.Retention)
	}
	if was.Manage.DeadLetterSubscription && want.Manage.DeadLetterSubscription {
		p.shortens("dead_letter_message_retention_duration", was.DeadLetterRetention, want.DeadLetterRetention)
	}
	if want.Manage.Topic {
		p.shortens("topic_message_retention_duration", was.TopicSettings.Retention, want.TopicSettings.Retention)
	}

	if effective := want.EffectiveAckDeadline(); was.EffectiveAckDeadline() != effective || was.AckDeadline != want.AckDeadline {
		p.unless(effective == want.AckDeadline, "ack_deadline_seconds cloud_storage_config",
			"Pub/Sub raises the deadline to the files' max_duration, so it will be %d seconds.", effective)
	}
	if was.Window() != want.Window() || was.Retention != want.Retention {
		p.unless(!want.Manage.Subscription || want.Window().Max <= want.Retention,
			"message_retention_duration max_delivery_attempts maximum_backoff", "%s", outlasts(want.Window(), want.Retention))
	}
	if want.Alert != nil && (was.Alert == nil || was.DeadLetterSubscription != want.DeadLetterSubscription) {
		p.unless(want.DeadLetterSubscription.Project == want.Subscription.Project, "alert dead_letter_subscription",
			"The alert policy lives in project %s, and sees the dead letters only if that project's metrics scope includes %s.",
			want.Subscription.Project, want.DeadLetterSubscription.Project)
	}
	return p
}

func (p *problems) shortens(argument string, before, after time.Duration) {
	p.unless(after >= before, argument, "The retention falls from %s to %s. Pub/Sub drops older messages at once, and no check here can hold that back.",
		FormatDuration(before), FormatDuration(after))
}

func outlasts(window Window, retention time.Duration) string {
	return fmt.Sprintf("Retries can last %s and messages are kept for %s, so a failing message can be dropped before it becomes a dead letter.",
		FormatDuration(window.Max), FormatDuration(retention))
}
