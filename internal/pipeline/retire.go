package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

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
	holding    []Step

	stay                          map[Ref]string // the parts that are left in place, each with the reason
	guards, subscriptions, topics []Step
	warnings                      []string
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
		r.gone = append(r.gone, s.trialSubscription(), holding.Name)
		r.holding = []Step{Delete{holding.Name}}
	}
	for _, policy := range r.seen.alerts() {
		first = append(first, DeleteAlert{policy})
	}
	r.decide()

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
	r.finish(&plan, len(r.guards) > 0)
	plan.guardFirst(r.guards)
	return plan
}

// decide sorts the topics and the dead-letter topic's subscriptions into those that go and those that stay.
// What it has once left in place, it leaves: that was never checked for messages.
func (r *retirement) decide() {
	s := r.parts
	stayed := r.stay
	r.stay, r.subscriptions, r.topics, r.warnings = map[Ref]string{}, slices.Clone(r.holding), nil, nil
	stays := func(name Ref, labels Labels, why string) bool {
		if why = cmp.Or(stayed[name], why); why == "" {
			return false
		}
		r.stay[name] = why
		r.warnings = append(r.warnings, fmt.Sprintf("%s is left in place, because %s. It is marked free, for a later pipeline to take.", name, why))
		if labels[OwnerLabel] != Free {
			r.topics = append(r.topics, relabel(name, labels.with(OwnerLabel, Free)))
		}
		return true
	}
	remove := func(sub Subscription) {
		r.guards = append(r.guards, s.guard(sub, r.fresh)...)
		r.subscriptions = append(r.subscriptions, Delete{sub.Name})
	}
	if reader := r.seen.DeadLetterSubscription.Value; reader != nil && s.Manage.DeadLetterSubscription && !stays(reader.Name, reader.Labels, r.dependants(*reader)) {
		remove(*reader)
	}
	if archive := r.seen.Archive.Value; archive != nil && !s.Archive.IsZero() {
		remove(*archive)
	}
	for _, topic := range []*Topic{r.seen.Topic.Value, r.seen.DeadLetterTopic.Value} {
		if topic == nil || !s.Manages(topic.Name) || stays(topic.Name, topic.Labels, r.users(topic.Name)) {
			continue
		}
		r.topics = append(r.topics, Delete{topic.Name})
		if refused := r.neighbours.Publishers.Refused; topic.Name == s.DeadLetterTopic && refused != nil && !errors.Is(refused, ErrUnsupported) {
			r.warnings = append(r.warnings, fmt.Sprintf("%s was deleted with no check for other projects that dead-letter to it: %v", topic.Name, refused))
		}
	}
}

// finish adds the deletes. late is set if the steps before them take long enough for a neighbour to arrive.
func (r *retirement) finish(plan *Plan, late bool) {
	deletes := slices.ContainsFunc(slices.Concat(r.subscriptions, r.topics), func(step Step) bool { _, ok := step.(Delete); return ok })
	if late && deletes {
		plan.Stages.Add(Retire{Parts: r.parts, decided: *r})
		return
	}
	plan.Stages.Add(r.subscriptions...)
	plan.Stages.Add(r.topics...)
	plan.Warnings = append(plan.Warnings, r.warnings...)
}

// Retire gives up parts after a last look at who else uses them.
type Retire struct {
	Parts   Spec
	decided retirement
}

// Given lists the steps, now that these are the neighbours.
func (s Retire) Given(now Neighbours) (plan Plan) {
	r := s.decided
	now.Subscribers = maps.Clone(now.Subscribers)
	for topic, listed := range now.Subscribers {
		if listed.Absent() { // deleted meanwhile
			now.Subscribers[topic] = r.neighbours.Subscribers[topic]
		}
	}
	r.neighbours, r.guards = now, nil
	r.decide()
	r.finish(&plan, false)
	return plan
}

func (s Retire) String() string {
	return "look for new users, then " + strings.ReplaceAll(s.Given(s.decided.neighbours).Stages.String(), "\n", ", then ")
}
