package pipeline

import (
	"fmt"
	"slices"
)

// Neighbours is who else uses the parts that a pipeline is about to give up.
type Neighbours struct {
	// Subscribers has, for each topic to be deleted, its subscriptions in any project.
	Subscribers map[Ref]Seen[[]Ref]
	// Subscriptions is all of those in the pipeline's projects, among which others may dead-letter to our topics.
	Subscriptions Seen[[]Subscription]
	// Publishers is the dead-letter topic's policy: the only trace of forwarding from projects that we do not list.
	Publishers Policy
}

// Removal is the end of a pipeline.
type Removal struct {
	Spec Spec
	// KeepTopic is set when a pipeline under a new name takes the source topic over.
	KeepTopic bool
	// OwnersRetry is the retry policy that an unmanaged subscription had before we attached to it, if that is known.
	OwnersRetry *Retry
}

// Destroy lists the steps that remove a pipeline and leave its neighbours working.
func Destroy(r Removal, o Observed, n Neighbours) Plan {
	retiring := retirement{parts: r.Spec.owned(o), seen: o, neighbours: n, keepTopic: r.KeepTopic, repointed: true}
	return retiring.all(r.OwnersRetry)
}

// Rollback lists the steps that remove what a failed create made. For an unmanaged subscription, made includes it
// if its policy was written. What the create found marked free is marked so again.
func Rollback(r Removal, made []Ref, before, o Observed, n Neighbours) Plan {
	s := r.Spec
	s.ForceDestroy = false
	retiring := retirement{seen: o, neighbours: n, fresh: true, repointed: slices.Contains(made, s.Subscription)}
	retiring.parts = s.Restrict(func(ref Ref) bool {
		labels, _ := o.Labels(ref)
		return slices.Contains(made, ref) && labels.OwnedBy(s.Subscription)
	})
	if s.Manage.Subscription && !retiring.parts.Manage.Subscription {
		retiring.repointed = false
	}
	if len(before.alerts()) > 0 {
		retiring.seen.Alerts = Seen[[]AlertPolicy]{}
	}
	plan := retiring.all(r.OwnersRetry)
	var stage []Step
	for _, part := range s.Parts() {
		was, _ := before.Labels(part)
		if now, _ := o.Labels(part); was[OwnerLabel] == Free && now.OwnedBy(s.Subscription) {
			stage = append(stage, relabel(part, now.with(OwnerLabel, Free)))
		}
	}
	plan.Stages.Add(stage...)
	return plan
}

// retirement gives up the parts that a Spec manages: it deletes them, or marks them free if others depend on them.
type retirement struct {
	parts      Spec
	seen       Observed
	neighbours Neighbours
	keepTopic  bool
	fresh      bool
	repointed  bool  // our subscription will not forward to these parts any more
	gone       []Ref // subscriptions that will not read these topics any more

	guards, subscriptions, topics []Step
}

// all retires the whole pipeline, the subscription included.
func (r *retirement) all(ownersRetry *Retry) Plan {
	var plan Plan
	s, source := r.parts, r.seen.Subscription.Value
	var first []Step
	if source != nil && s.Manage.Subscription {
		r.guards = s.guard(*source, r.fresh)
		first = append(first, Delete{source.Name})
		r.gone = append(r.gone, source.Name)
	}
	if holding := r.seen.holding(s); holding != nil && s.Manage.Subscription {
		if !holding.spareCopyOf(source) {
			r.guards = append(r.guards, s.guard(*holding, false)...)
		}
		first = append(first, s.deleteSnapshots()...)
		first = append(first, Delete{s.trialSubscription()})
		r.gone = append(r.gone, s.trialSubscription())
		r.delete(holding.Name)
	}
	for _, policy := range r.seen.alerts() {
		first = append(first, DeleteAlert{policy})
	}
	r.decide(&plan)

	// Dead letters can arrive until forwarding stops, so the check is made again after that.
	forwarding := source != nil && r.repointed && (source.ForwardsTo(s.DeadLetterTopic) || source.ForwardsTo(Ref{}))
	if forwarding && (!s.Manage.Subscription || len(r.guards) > 0) {
		lifted, fields := *source, mask{FieldDeadLetter}
		lifted.DeadLetter = nil
		if !s.Manage.Subscription && ownersRetry != nil {
			lifted.Retry = *ownersRetry
			fields.add(FieldRetry, lifted.Retry == source.Retry)
		}
		plan.Stages.Add(UpdateSubscription{Subscription: lifted, Fields: fields})
		plan.Stages.Add(r.guards...)
		if reader := r.seen.DeadLetterSubscription.Value; reader != nil && reader.Reads(source.DeadLetter.Topic) && !r.fresh {
			plan.undoSince(0, []Step{UpdateSubscription{Subscription: *source, Fields: fields}})
		}
	}
	plan.Stages.Add(first...)
	r.finish(&plan)
	plan.guardFirst(r.guards)
	return plan
}

// decide sorts the topics and the dead-letter topic's subscriptions into those that go and those that stay.
func (r *retirement) decide(plan *Plan) {
	s := r.parts
	leave := func(name Ref, labels Labels, why string) {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s is left in place, because %s. It is marked free, for a later pipeline to take.", name, why))
		if labels[OwnerLabel] != Free {
			r.topics = append(r.topics, relabel(name, labels.with(OwnerLabel, Free)))
		}
	}
	if reader := r.seen.DeadLetterSubscription.Value; reader != nil && s.Manage.DeadLetterSubscription {
		if why := r.dependants(*reader); why != "" {
			leave(reader.Name, reader.Labels, why)
		} else {
			r.guards = append(r.guards, s.guard(*reader, r.fresh)...)
			r.delete(reader.Name)
		}
	}
	if archive := r.seen.Archive.Value; archive != nil && !s.Archive.IsZero() {
		r.guards = append(r.guards, s.guard(*archive, r.fresh)...)
		r.delete(archive.Name)
	}
	for _, topic := range []*Topic{r.seen.Topic.Value, r.seen.DeadLetterTopic.Value} {
		if topic == nil || !s.Manages(topic.Name) {
			continue
		}
		if why := r.users(topic.Name); why != "" {
			leave(topic.Name, topic.Labels, why)
		} else {
			r.topics = append(r.topics, Delete{topic.Name})
		}
	}
}

func (r *retirement) delete(subscription Ref) {
	r.subscriptions = append(r.subscriptions, Delete{subscription})
	r.gone = append(r.gone, subscription)
}

func (r *retirement) finish(plan *Plan) {
	plan.Stages.Add(r.subscriptions...)
	plan.Stages.Add(r.topics...)
}

// users says why a topic must stay, or nothing if it may go.
func (r *retirement) users(topic Ref) string {
	if r.keepTopic && topic == r.parts.Topic {
		return "its publishers outlast the subscription's change of name"
	}
	if why := r.forwarders(topic, func(Subscription) bool { return true }); why != "" {
		return why
	}
	subscribers := r.neighbours.Subscribers[topic]
	if subscribers.Refused != nil {
		return fmt.Sprintf("its subscriptions could not be listed (%v)", subscribers.Refused)
	}
	if subscribers.Value == nil {
		return ""
	}
	others := slices.DeleteFunc(slices.Clone(*subscribers.Value), func(name Ref) bool { return slices.Contains(r.gone, name) })
	return some(others, "subscribes to it", "subscribe to it")
}

// dependants says why a dead-letter subscription must stay, or nothing if it may go. On a topic that is not ours,
// a neighbour does not depend on it if that has a reader of its own, or if someone else keeps one for all.
func (r *retirement) dependants(reader Subscription) string {
	if !reader.Reads(r.parts.DeadLetterTopic) {
		return ""
	}
	var others []Subscription
	if all := r.neighbours.Subscriptions.Value; all != nil {
		others = slices.DeleteFunc(slices.Clone(*all), func(sub Subscription) bool {
			return sub.Name == reader.Name || !sub.Reads(reader.Topic) || sub.TTL != Never || sub.Filter != "" || sub.Delivery.Exports()
		})
	}
	return r.forwarders(reader.Topic, func(forwarder Subscription) bool {
		return !slices.ContainsFunc(others, func(sub Subscription) bool {
			return sub.Labels.OwnedBy(forwarder.Name) || sub.Labels[OwnerLabel] == "" && !r.parts.Manage.DeadLetterTopic
		})
	})
}

// forwarders names the other subscriptions that dead-letter to the topic and that count.
func (r *retirement) forwarders(topic Ref, counts func(Subscription) bool) string {
	all := r.neighbours.Subscriptions
	if all.Refused != nil {
		return fmt.Sprintf("the subscriptions that may dead-letter to %s could not be listed (%v)", topic.ID, all.Refused)
	}
	var names []Ref
	if all.Value != nil {
		for _, sub := range *all.Value {
			if sub.ForwardsTo(topic) && (sub.Name != r.parts.Subscription || !r.repointed) && counts(sub) {
				names = append(names, sub.Name)
			}
		}
	}
	if agents := r.neighbours.Publishers.otherAgents(r.parts.Agent()); len(names) == 0 && len(agents) > 0 && topic == r.parts.DeadLetterTopic {
		return fmt.Sprintf("%s, the agent of another project, may forward dead letters to %s", agents[0], topic.ID)
	}
	return some(names, "dead-letters to "+topic.ID, "dead-letter to "+topic.ID)
}

// some names the first of the subscriptions and counts the rest.
func some(names []Ref, singular, plural string) string {
	if len(names) == 0 {
		return ""
	}
	first := slices.MinFunc(names, CompareRefs)
	if len(names) == 1 {
		return fmt.Sprintf("%s %s", first, singular)
	}
	return fmt.Sprintf("%s and %d more %s", first, len(names)-1, plural)
}
