package pipeline

import (
	"maps"
	"slices"
)

// labels are a managed part's labels after the change. Keys that the configuration never named stay.
func (c Change) labels(have Labels) Labels {
	out := have.without(slices.Collect(maps.Keys(c.prior().Labels))...)
	maps.Copy(out, c.Want.Labels)
	out[OwnerLabel] = Owner(c.Want.Subscription)
	return out.without(stageLabel).withDeletionPolicy(c.Want.DeletionPolicy)
}

// topic is a managed topic after the change. A setting is written once it is set, and cleared once it is removed.
func (c Change) topic(have Topic, want TopicSettings) Topic {
	var before TopicSettings
	switch was := c.prior(); {
	case was.Manage.Topic && was.Topic == have.Name:
		before = was.TopicSettings
	case was.Manage.DeadLetterTopic && was.DeadLetterTopic == have.Name:
		before = was.deadLetterTopicSettings()
	}
	have.Labels = c.labels(have.Labels)
	if want.KMSKey != "" || before.KMSKey != "" {
		have.KMSKey = want.KMSKey
	}
	if want.Regions != nil || before.Regions != nil {
		have.Regions = want.Regions
	}
	if want.Retention != 0 || before.Retention != 0 {
		have.Retention = want.Retention
	}
	if want.Schema != (Schema{}) || before.Schema != (Schema{}) {
		have.Schema = want.Schema
	}
	return have
}

// source is the subscription after the change, given what it has now. forward says whether it may get its policy.
func (c Change) source(have Subscription, forward bool) Subscription {
	want := c.Want
	have.Name, have.Retry = want.Subscription, want.Retry
	if forward {
		have.DeadLetter = &DeadLetterPolicy{Topic: want.DeadLetterTopic, MaxAttempts: want.MaxAttempts}
	}
	if !want.Manage.Subscription {
		return have
	}
	stage := have.Labels[creatingLabel]
	if stage == "" || !have.Reads(want.Topic) {
		stage = creatingPlain
	}
	have.Topic = want.Topic
	have.Filter = want.FullFilter()
	have.Settings = want.Settings
	have.Detached = false
	have.Labels = c.labels(have.Labels)
	if c.Prior == nil {
		have.Labels[creatingLabel] = stage
	}
	return have
}

// reader is the dead-letter subscription after the change. An export that someone gave it stays.
func (c Change) reader(have Subscription) Subscription {
	want := c.Want
	have.Name, have.Topic, have.Detached = want.DeadLetterSubscription, want.DeadLetterTopic, false
	have.Labels = c.labels(have.Labels)
	have.AckDeadline, have.Retention, have.TTL = want.DeadLetterAckDeadline, want.DeadLetterRetention, Never
	have.Delivery.Push = nil
	if want.DeadLetterPush != nil {
		have.Delivery, have.ExactlyOnce = Delivery{Push: want.DeadLetterPush}, false
	}
	return have
}

// archive is the exporting subscription after the change. Both exports keep each message's attributes.
func (c Change) archive(have Subscription) Subscription {
	want := c.Want
	have.Name, have.Topic, have.Detached = want.ArchiveSubscription(), want.DeadLetterTopic, false
	have.Labels = c.labels(have.Labels)
	have.Retention, have.TTL = MaxRetention, Never
	if want.Archive.Kind == KindTable {
		have.Delivery = Delivery{BigQuery: &BigQuery{Table: want.Archive, WriteMetadata: true}}
	} else {
		have.Delivery = Delivery{Storage: &Storage{
			Bucket: want.Archive, Prefix: want.Subscription.ID + "/", Suffix: ".avro",
			MaxDuration: DefaultFileDuration, Avro: true, WriteMetadata: true,
		}}
	}
	have.AckDeadline = max(have.AckDeadline, have.DefaultAckDeadline())
	return have
}

// Finish is the last steps of a create, if any are left: from then on the pipeline is never taken over by another.
func (c Change) Finish(o Observed) Plan {
	var plan Plan
	if source := o.Subscription.Value; source != nil && c.Want.Manage.Subscription && source.Labels.Unfinished() {
		plan.inTurn(relabel(source.Name, source.Labels.Settled()))
	}
	if c.Renames() {
		plan.inTurn(Delete{c.prior().HandoverTopic()})
	}
	if c.Handover != nil && !c.AwaitsDeposed() {
		plan.inTurn(Delete{c.Want.HandoverTopic()})
	}
	return plan
}

// OwnersRetry is the retry policy that an unmanaged subscription had before a create attached to it, or nil.
func (c Change) OwnersRetry(before Observed) *Retry {
	switch {
	case c.Prior != nil || c.Want.Manage.Subscription:
		return nil
	case c.Handover != nil && !c.Renames():
		return c.Handover.OwnersRetry
	}
	return &before.Subscription.Value.Retry
}
