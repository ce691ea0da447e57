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
	Publishers Seen[Policy]
}

// Contradict reports whether a listing and a Get disagree on whether a managed part exists.
func (n Neighbours) Contradict(s Spec, o Observed) bool {
	return slices.ContainsFunc(s.Parts(), func(part Ref) bool {
		if part.Kind == KindTopic {
			return o.Has(part) && n.Subscribers[part].Absent()
		}
		all := n.Subscriptions.Value
		return !o.Has(part) && all != nil && slices.ContainsFunc(*all, func(sub Subscription) bool { return sub.Name == part })
	})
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
		return "its subscriptions could not be listed (the service did not find it for that)"
	}
	others := slices.DeleteFunc(slices.Clone(*subscribers.Value), func(name Ref) bool {
		return slices.Contains(r.gone, name) || slices.Contains(r.subscriptions, Step(Delete{name}))
	})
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
	if policy := r.neighbours.Publishers.Value; policy != nil && len(names) == 0 && topic == r.parts.DeadLetterTopic {
		if agents := policy.otherAgents(r.parts.Agent()); len(agents) > 0 {
			return fmt.Sprintf("%s, the agent of another project, may forward dead letters to %s", agents[0], topic.ID)
		}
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
