package pipeline

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Outline names the topics of an existing subscription's pipeline: the first thing an import or an audit needs.
// A subscription with no usable dead-letter policy gets the default name. An orphan's Topic is zero.
func Outline(source Subscription) Spec {
	s := Defaults(source.Name, source.Topic)
	if policy := source.DeadLetter; policy != nil && !policy.Topic.IsZero() && policy.Topic != source.Topic {
		s.DeadLetterTopic = policy.Topic
	} else if s.DeadLetterTopic == source.Topic {
		s.DeadLetterTopic.ID += "-2"
	}
	s.DeadLetterTopic = shortened(s.DeadLetterTopic, "-dlq")
	s.DeadLetterSubscription = shortened(DefaultDeadLetterSubscription(source.Name, s.DeadLetterTopic), "-sub")
	return s
}

// shortened makes a default name fit where the name that it comes from is near the service's limit.
func shortened(name Ref, suffix string) Ref {
	if len(name.ID) > 255 {
		name.ID = name.ID[:200] + "-" + Owner(name)[:8] + suffix
	}
	return name
}

// sourceAttribute is how pipelines on a shared topic keep their dead letters apart.
const sourceAttribute = "CloudPubSubDeadLetterSourceSubscription"

var sourceClause = regexp.MustCompile(`^[\s(]*attributes\."?` + sourceAttribute + `"?\s*=\s*"(?:projects/[^/"]+/subscriptions/)?([^"]+)"[\s)]*$`)

// KeepsOnly lists the ids of the subscriptions whose dead letters the filter picks, if that is all that it does.
func (s Subscription) KeepsOnly() []string {
	var ids []string
	for clause := range strings.SplitSeq(s.Filter, " OR ") {
		match := sourceClause.FindStringSubmatch(clause)
		if match == nil {
			return nil
		}
		ids = append(ids, match[1])
	}
	return ids
}

// keeps reports whether the filter passes all of the source's dead letters. One that tests where they come from, in
// a way that KeepsOnly cannot follow, is trusted.
func (s Subscription) keeps(source Ref) bool {
	if ids := s.KeepsOnly(); ids != nil {
		return slices.Contains(ids, source.ID)
	}
	return s.Filter == "" || strings.Contains(s.Filter, sourceAttribute)
}

// shutsOut reports whether the filter passes only the dead letters of other subscriptions than the source.
func (s Subscription) shutsOut(source Ref) bool { return s.KeepsOnly() != nil && !s.keeps(source) }

// Holding reports whether the subscription keeps another's messages during a rebuild.
func (s Subscription) Holding() bool { return s.Labels[stageLabel] != "" }

// SharedAbroad reports whether a dead-letter topic's policy lets the agent of another project forward to it.
func (s Spec) SharedAbroad(topicPolicy Policy) bool {
	return len(topicPolicy.otherAgents(s.Agent())) > 0
}

// RebuildingReader names the dead-letter subscription whose holding subscription is among the candidates.
// Until that rebuild is finished it may be gone, or on another topic.
func (s Spec) RebuildingReader(candidates []Subscription) (Ref, bool) {
	for _, sub := range candidates {
		held, ok := heldBy(sub.Name)
		ours := sub.Holding() && sub.Labels.OwnedBy(s.Subscription)
		if ok && ours && held != s.ArchiveSubscription() {
			return held, true
		}
	}
	return Ref{}, false
}

// ChooseReader picks, among the subscriptions of the dead-letter topic, the one that keeps this pipeline's dead
// letters: its own, or else the one that loses least and that replay can pull from.
func (s Spec) ChooseReader(candidates []Subscription) (Subscription, bool) {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(sub Subscription) bool {
		return !sub.Reads(s.DeadLetterTopic) || sub.Holding() || s.IsScratch(sub.Name) ||
			sub.Name == s.ArchiveSubscription() && sub.Labels.OwnedBy(s.Subscription)
	})
	if len(candidates) == 0 {
		return Subscription{}, false
	}
	merits := func(sub Subscription) []bool {
		return []bool{
			sub.Labels.OwnedBy(s.Subscription), sub.Filter == "" || slices.Contains(sub.KeepsOnly(), s.Subscription.ID), sub.keeps(s.Subscription),
			sub.Delivery.Pull(), sub.TTL == Never, sub.Filter != "", sub.Name == s.DeadLetterSubscription,
		}
	}
	return slices.MinFunc(candidates, func(a, b Subscription) int {
		return cmp.Or(slices.CompareFunc(merits(a), merits(b), func(x, y bool) int {
			switch {
			case x == y:
				return 0
			case x:
				return -1
			}
			return 1
		}), CompareRefs(a.Name, b.Name))
	}), true
}

// NameReader names the dead-letter subscription when its topic has none: the default name, unless a subscription
// that is not this pipeline's has it. lookup returns the subscription of a name, or nil.
func (s Spec) NameReader(lookup func(Ref) (*Subscription, error)) (Ref, error) {
	name := s.DeadLetterSubscription
	for n := 2; ; n++ {
		sub, err := lookup(name)
		if err != nil || name != s.Subscription && (sub == nil || sub.Labels.OwnedBy(s.Subscription)) {
			return name, err
		}
		name.ID = fmt.Sprintf("%s-%d", s.DeadLetterSubscription.ID, n)
		name = shortened(name, "-sub")
	}
}

// Infer completes an outline from what was observed of it. The result manages the subscription, the parts that carry
// its label and the parts that are missing. Labels and topic settings stay unnamed, and so left alone.
func (s Spec) Infer(o Observed) Spec {
	ours := func(ref Ref, absent bool) bool {
		labels, _ := o.Labels(ref)
		return absent || labels.OwnedBy(s.Subscription)
	}
	s.Manage = Manage{
		Subscription:           true,
		IAM:                    true,
		Topic:                  !s.Topic.IsZero() && ours(s.Topic, o.Topic.Absent()),
		DeadLetterTopic:        ours(s.DeadLetterTopic, o.DeadLetterTopic.Absent()),
		DeadLetterSubscription: ours(s.DeadLetterSubscription, o.DeadLetterSubscription.Absent()),
	}
	if source := o.Subscription.Value; source != nil {
		s.DeletionPolicy = source.Labels.DeletionPolicy()
	}
	s.Archive = Ref{}
	if archive := o.Archive.Value; archive != nil && archive.Labels.OwnedBy(s.Subscription) {
		s.Archive, _ = archive.Delivery.Destination()
	}
	s.AckDeadline = 0 // nothing is configured, so the deadline is taken as the service has it
	s = s.Refresh(o)
	s.Alert = s.inferAlert(o)
	return s
}
