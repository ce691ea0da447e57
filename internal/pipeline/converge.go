package pipeline

import (
	"errors"
	"maps"
	"slices"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
)

// Former is what was seen of the parts that a change leaves behind (Change.Leaving), and of who else uses them.
type Former struct {
	Observed   Observed
	Neighbours Neighbours
}

// Converge lists the steps that make a pipeline as wanted, for create, update and repair alike.
//
// The order is the promise: waiting messages are looked for before the first write, the dead-letter subscription
// exists before any grant or policy lets a message be forwarded, and a part is retired after its successor works.
func Converge(c Change, o Observed, former Former) (Plan, error) {
	if err := c.CheckClaims(o); err != nil {
		return Plan{}, err
	}
	c.Want = c.Want.owned(o)
	if err := c.CheckReferences(o); err != nil {
		return Plan{}, err
	}
	d := &diff{Change: c, seen: o, forward: c.Want.keepsDeadLetters(o)}
	retiring := &retirement{parts: c.Leaving().owned(former.Observed), seen: former.Observed, neighbours: former.Neighbours, repointed: true}

	d.topics()
	d.readers(retiring)
	d.subscription()
	d.plan.Stages.Add(slices.Concat(d.alert(), d.releases())...)

	retiring.gone = append(d.remade, c.Want.Subscription, c.Want.HoldingSubscription(), c.Want.trialSubscription())
	retiring.decide()
	d.plan.Stages.Add(retiring.guards...)
	retiring.finish(&d.plan, true)
	d.plan.guardFirst(append(d.guards, retiring.guards...))
	return d.plan, errors.Join(d.refusals...)
}

// diff builds the plan of one Converge.
type diff struct {
	Change
	seen    Observed
	forward bool // whether grants and the dead-letter policy may be written

	plan     Plan
	guards   []Step // to run before the first write
	refusals []error
	remade   []Ref // subscriptions of the dead-letter topic that are deleted and made anew
}

// guard has the subscription checked before the first write, and returns the check for a second run.
func (d *diff) guard(sub Subscription) []Step {
	check := d.Want.guard(sub, false)
	d.guards = append(d.guards, check...)
	return check
}

// guard is the check that must pass before the subscription is deleted. Detaching has dropped a backlog already.
func (s Spec) guard(sub Subscription, fresh bool) []Step {
	if s.ForceDestroy || sub.Detached {
		return nil
	}
	return []Step{Guard{Subscription: sub, DeadLetters: sub.Name == s.DeadLetterSubscription, Fresh: fresh}}
}

func (d *diff) notShown(name Ref) {
	d.refusals = append(d.refusals, Refuse("%s would have to be deleted and made anew, which the plan did not show: "+
		"it has changed since the plan was made. Nothing was written. Plan again.", name))
}

func (d *diff) topics() {
	want, seen := d.Want, d.seen
	// A policy that names a missing topic would start to forward the moment that the topic is back.
	if source := seen.Subscription.Value; source != nil && want.Manage.DeadLetterTopic && seen.DeadLetterTopic.Absent() &&
		(source.ForwardsTo(want.DeadLetterTopic) || source.ForwardsTo(Ref{})) {
		d.lift()
	}
	var stage []Step
	if want.Manage.Topic && !want.Topic.IsZero() {
		stage = append(stage, d.ensureTopic(want.Topic, seen.Topic.Value, want.TopicSettings)...)
	}
	if want.Manage.DeadLetterTopic {
		stage = append(stage, d.ensureTopic(want.DeadLetterTopic, seen.DeadLetterTopic.Value, want.deadLetterTopicSettings())...)
	}
	if !want.Archive.IsZero() {
		stage = append(stage, d.grant(want.ArchiveNeed(), seen.ArchiveWriter, d.prior().Archive != want.Archive)...)
	}
	d.plan.Stages.Add(stage...)
}

// lift removes the dead-letter policy; the subscription's own stage puts it back.
func (d *diff) lift() {
	source := *d.seen.Subscription.Value
	d.plan.Stages.Add(liftPolicy(source))
	source.DeadLetter = nil
	d.seen.Subscription = Found(source)
}

func (d *diff) ensureTopic(name Ref, have *Topic, settings TopicSettings) []Step {
	if have == nil {
		return []Step{CreateTopic{d.topic(Topic{Name: name}, settings)}}
	}
	want := d.topic(*have, settings)
	if fields := have.differences(want); len(fields) > 0 {
		return []Step{UpdateTopic{Topic: want, Fields: fields}}
	}
	return nil
}

// grant writes what is missing. On an object that is new to the pipeline it also writes what could not be verified.
func (d *diff) grant(need Need, seen Grant, isNew bool) []Step {
	if !d.Want.Manage.IAM || need.Agent == "" || seen.Status == GrantSkipped || seen.Status == GrantHeld ||
		seen.Status == GrantUnverified && !isNew {
		return nil
	}
	return []Step{AddMembers{On: need.On, Bindings: need.bindings()}}
}

// readers makes the subscriptions of the dead-letter topic as wanted.
func (d *diff) readers(retiring *retirement) {
	want := d.Want
	if !want.hasDeadLetterTopic(d.seen) {
		return
	}
	reader, archive := d.seen.DeadLetterSubscription.Value, d.seen.Archive.Value
	var astray []Subscription
	if want.Manage.DeadLetterSubscription && d.astray(reader, finding.DeadLetterSubscriptionOrphaned) {
		astray = append(astray, *reader)
		if was := d.prior().DeadLetterTopic; was != want.DeadLetterTopic && reader.Reads(was) {
			if why := retiring.dependants(*reader); why != "" {
				d.refusals = append(d.refusals, Refuse("%s cannot move to the new dead-letter topic, because %s. "+
					"Set dead_letter_subscription to a new name, and the old one stays in place.", reader.Name, why))
			}
		}
	}
	if !want.Archive.IsZero() && d.astray(archive, finding.ArchiveMissing) {
		astray = append(astray, *archive)
	}
	d.remove(astray)

	var stage []Step
	if want.Manage.DeadLetterSubscription {
		rewrite := !maps.Equal(d.prior().DeadLetterPush.attributes(), want.DeadLetterPush.attributes())
		stage = d.ensureReader(reader, d.reader, rewrite, false)
	}
	if !want.Archive.IsZero() {
		granted := len(d.grant(want.ArchiveNeed(), d.seen.ArchiveWriter, d.prior().Archive != want.Archive)) > 0
		stage = append(stage, d.ensureReader(archive, d.archive, false, granted)...)
	}
	d.plan.Stages.Add(stage...)
	if members := d.seen.Readers.Living(); len(members) > 0 && slices.Contains(d.remade, want.DeadLetterSubscription) {
		d.plan.Stages.Add(AddMembers{On: want.DeadLetterSubscription, Bindings: members})
	}
}

// astray reports whether a subscription that should read the dead-letter topic does not. No update can move it.
func (d *diff) astray(sub *Subscription, code finding.Code) bool {
	if sub == nil || sub.Reads(d.Want.DeadLetterTopic) {
		return false
	}
	if !d.showsNewReader(code, sub.Name) {
		d.notShown(sub.Name)
	}
	return true
}

// remove deletes subscriptions that are about to be made anew, having stopped the forwarding that they serve.
func (d *diff) remove(subs []Subscription) {
	var guards, deletes []Step
	source, lifts := d.seen.Subscription.Value, false
	for _, sub := range subs {
		guards = append(guards, d.guard(sub)...)
		deletes = append(deletes, Delete{sub.Name})
		d.remade = append(d.remade, sub.Name)
		lifts = lifts || source != nil && (source.ForwardsTo(sub.Topic) ||
			sub.Name == d.Want.DeadLetterSubscription && source.ForwardsTo(d.Want.DeadLetterTopic))
	}
	first := len(d.plan.Stages)
	if lifts {
		d.lift()
	}
	d.plan.Stages.Add(guards...)
	if reader := d.seen.DeadLetterSubscription.Value; lifts && reader != nil && reader.Reads(source.DeadLetter.Topic) {
		d.plan.undoSince(first, []Step{restorePolicy(*source)})
	}
	d.plan.Stages.Add(deletes...)
}

func (d *diff) ensureReader(have *Subscription, desired func(Subscription) Subscription, rewritePush, awaitGrant bool) []Step {
	if have == nil {
		return []Step{CreateSubscription{Subscription: desired(Subscription{}), AwaitGrant: awaitGrant}}
	}
	want := desired(*have)
	if slices.Contains(d.remade, have.Name) {
		return []Step{CreateSubscription{Subscription: want, AwaitGrant: awaitGrant}}
	}
	return update(*have, want, rewritePush, awaitGrant)
}

// update writes what differs. rewritePush is for push attributes, which cannot be read.
func update(have, want Subscription, rewritePush, awaitGrant bool) []Step {
	fields := have.differences(want)
	fields.add(FieldPush, !rewritePush)
	// The service may pick a deadline of its own when these two change, so ours goes along.
	fields.add(FieldAckDeadline, !slices.Contains(fields, FieldExactlyOnce) && !slices.Contains(fields, FieldStorage))
	if len(fields) == 0 {
		return nil
	}
	return []Step{UpdateSubscription{Subscription: want, Fields: fields, AwaitGrant: awaitGrant}}
}

// subscription makes the source subscription and both grants as wanted.
func (d *diff) subscription() {
	want, have := d.Want, d.seen.Subscription.Value
	if want.Manage.Subscription && want.hasTopic(d.seen) {
		if d.seen.holding(want) != nil || have != nil && !have.CanBecome(d.source(*have, d.forward)) {
			d.rebuild()
			return
		}
		if have == nil {
			d.plan.Stages.Add(CreateSubscription{Subscription: d.source(Subscription{}, d.forward)})
			d.plan.Stages.Add(slices.Concat(d.publisherGrant(), d.subscriberGrant(true))...)
			return
		}
	}
	if have == nil {
		return
	}
	// While the policy names another topic, which may have no subscription, the subscriber grant would forward to that.
	if have.DeadLetter != nil && !have.ForwardsTo(want.DeadLetterTopic) {
		d.plan.Stages.Add(d.publisherGrant()...)
		d.plan.Stages.Add(d.updateSource(*have)...)
		d.plan.Stages.Add(d.subscriberGrant(false)...)
		return
	}
	d.plan.Stages.Add(slices.Concat(d.publisherGrant(), d.subscriberGrant(false))...)
	d.plan.Stages.Add(d.updateSource(*have)...)
}

func (d *diff) updateSource(have Subscription) []Step {
	want := d.source(have, d.forward)
	if !d.Want.Manage.Subscription {
		// Its owner's settings stay out of the mask, whatever the service makes of them.
		var fields mask
		fields.add(FieldDeadLetter, samePointee(have.DeadLetter, want.DeadLetter))
		fields.add(FieldRetry, have.Retry == want.Retry)
		if len(fields) == 0 {
			return nil
		}
		return []Step{UpdateSubscription{Subscription: want, Fields: fields}}
	}
	return update(have, want, !maps.Equal(d.prior().Delivery.Push.attributes(), want.Delivery.Push.attributes()), false)
}

func (d *diff) publisherGrant() []Step {
	if !d.forward {
		return nil
	}
	isNew := d.seen.DeadLetterTopic.Absent() || d.prior().DeadLetterTopic != d.Want.DeadLetterTopic
	return d.grant(d.Want.PublisherNeed(), d.seen.Publisher, isNew)
}

func (d *diff) subscriberGrant(made bool) []Step {
	if !d.forward {
		return nil
	}
	return d.grant(d.Want.SubscriberNeed(), d.seen.Subscriber, made || d.Prior == nil)
}

// releases takes our label off the parts that have become references, so that another pipeline may claim them.
func (d *diff) releases() []Step {
	var stage []Step
	for _, part := range d.prior().Parts() {
		if labels, _ := d.seen.Labels(part); d.Want.Names(part) && !d.Want.Manages(part) && labels.OwnedBy(d.Want.Subscription) {
			stage = append(stage, relabel(part, labels.without(OwnerLabel)))
		}
	}
	return stage
}
