package pipeline

import "errors"

// Seen is the outcome of one read. An object is absent only when the service said so: no error means deleted.
type Seen[T any] struct {
	Value *T
	// Refused is why the object could not be read, or ErrUnsupported.
	Refused error
}

// Found wraps an object that was read.
func Found[T any](value T) Seen[T] { return Seen[T]{Value: &value} }

// Absent reports whether the object is known not to exist.
func (s Seen[T]) Absent() bool { return s.Value == nil && s.Refused == nil }

// Observed is what was seen of the objects that a Spec names.
type Observed struct {
	Topic, DeadLetterTopic               Seen[Topic]
	Subscription, DeadLetterSubscription Seen[Subscription]
	Holding, Archive                     Seen[Subscription]

	Publisher, Subscriber, ArchiveWriter Grant
	// Alerts holds the policies that carry the pipeline's label.
	Alerts Seen[[]AlertPolicy]
	// Readers is the IAM policy of a dead-letter subscription that has to be made anew.
	Readers Policy
	// Loop lists the subscriptions through which a dead letter comes back to this one, itself first.
	Loop []Ref
}

// Labels returns the labels of the object with that name, if it was seen.
func (o Observed) Labels(ref Ref) (Labels, bool) {
	for _, topic := range []*Topic{o.Topic.Value, o.DeadLetterTopic.Value} {
		if topic != nil && topic.Name == ref {
			return topic.Labels, true
		}
	}
	for _, sub := range []*Subscription{o.Subscription.Value, o.DeadLetterSubscription.Value, o.Archive.Value, o.Holding.Value} {
		if sub != nil && sub.Name == ref {
			return sub.Labels, true
		}
	}
	return nil, false
}

// Has reports whether the object was seen to exist.
func (o Observed) Has(ref Ref) bool {
	_, ok := o.Labels(ref)
	return ok
}

func (o Observed) alerts() []AlertPolicy {
	if o.Alerts.Value == nil {
		return nil
	}
	return *o.Alerts.Value
}

// holding returns the holding subscription of an unfinished rebuild, or nil.
func (o Observed) holding(s Spec) *Subscription {
	if h := o.Holding.Value; h != nil && h.Labels.OwnedBy(s.Subscription) {
		return h
	}
	return nil
}

// Parts lists the objects that the pipeline manages, the subscription first.
func (s Spec) Parts() []Ref {
	var parts []Ref
	for _, ref := range []Ref{s.Subscription, s.Topic, s.DeadLetterTopic, s.DeadLetterSubscription, s.ArchiveSubscription()} {
		if !ref.IsZero() && s.Manages(ref) {
			parts = append(parts, ref)
		}
	}
	return parts
}

// owned is the pipeline less the parts that another pipeline has labelled since: we neither change nor delete those.
func (s Spec) owned(o Observed) Spec {
	return s.Restrict(func(ref Ref) bool {
		labels, _ := o.Labels(ref)
		return ref == s.Subscription || !labels.Foreign(s.Subscription)
	})
}

// Gone reports whether nothing is left of the pipeline, so that it may leave the state.
func (s Spec) Gone(o Observed) bool {
	for _, ref := range s.owned(o).Parts() {
		if o.Has(ref) {
			return false
		}
	}
	hidden := o.Holding.Refused != nil || o.Alerts.Refused != nil && !errors.Is(o.Alerts.Refused, ErrUnsupported)
	return o.Subscription.Absent() && o.holding(s) == nil && len(o.alerts()) == 0 && !hidden
}

// Doubtful reports whether one read found an object missing that another speaks for. A Get can answer 404 for an
// object that is there.
func (s Spec) Doubtful(o Observed) bool {
	source, reader, holding := o.Subscription.Value, o.DeadLetterSubscription.Value, o.holding(s)
	return o.Topic.Absent() && source != nil && source.Reads(s.Topic) ||
		o.DeadLetterTopic.Absent() && reader != nil && reader.Reads(s.DeadLetterTopic) ||
		source == nil && (o.Subscriber.Status == GrantHeld || holding != nil && holding.Labels[stageLabel] == stageCopying)
}

// hasTopic reports whether the source topic will exist once the managed parts are repaired.
func (s Spec) hasTopic(o Observed) bool {
	return !s.Topic.IsZero() && (s.Manage.Topic || !o.Topic.Absent())
}

func (s Spec) hasDeadLetterTopic(o Observed) bool {
	return s.Manage.DeadLetterTopic || !o.DeadLetterTopic.Absent()
}

// keepsDeadLetters reports whether a forwarded message will be kept once the managed parts are repaired.
// While it is false no grant or policy is written: endless retries lose less than forwarding does.
func (s Spec) keepsDeadLetters(o Observed) bool {
	reader := o.DeadLetterSubscription.Value
	if reader != nil && reader.shutsOut(s.Subscription) {
		return false
	}
	if s.Manage.DeadLetterSubscription {
		return s.hasDeadLetterTopic(o)
	}
	return reader != nil && reader.Reads(s.DeadLetterTopic) && !o.DeadLetterTopic.Absent()
}

// FindLoop returns the shortest chain of subscriptions that brings a dead letter of start back to it, or nil.
// subscribers gives the known subscriptions of a topic.
func FindLoop(start Subscription, subscribers func(topic Ref) []Subscription) []Ref {
	type hop struct {
		subscription Subscription
		chain        []Ref
	}
	visited := map[Ref]bool{}
	for queue := []hop{{start, []Ref{start.Name}}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		policy := at.subscription.DeadLetter
		if policy == nil || visited[policy.Topic] {
			continue
		}
		if start.Reads(policy.Topic) {
			return at.chain
		}
		visited[policy.Topic] = true
		for _, next := range subscribers(policy.Topic) {
			if next.DeadLetter != nil && next.Reads(policy.Topic) {
				queue = append(queue, hop{next, append(at.chain[:len(at.chain):len(at.chain)], next.Name)})
			}
		}
	}
	return nil
}
