package pipeline

import (
	"cmp"
	"fmt"
	"slices"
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
	s.DeadLetterSubscription = DefaultDeadLetterSubscription(source.Name, s.DeadLetterTopic)
	return s
}

// ChooseReader picks, among the subscriptions of the dead-letter topic, the one that keeps this pipeline's dead
// letters: its own, or else the one that loses least and that replay can pull from.
func (s Spec) ChooseReader(candidates []Subscription) (Subscription, bool) {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(sub Subscription) bool {
		return !sub.Reads(s.DeadLetterTopic) || sub.Labels[stageLabel] != "" ||
			sub.Name == s.ArchiveSubscription() && sub.Labels.OwnedBy(s.Subscription)
	})
	if len(candidates) == 0 {
		return Subscription{}, false
	}
	merits := func(sub Subscription) []bool {
		return []bool{sub.Labels.OwnedBy(s.Subscription), sub.Filter == "", sub.Delivery.Pull(), sub.TTL == Never, sub.Name == s.DeadLetterSubscription}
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
		if name.check() != nil {
			return name, nil
		}
		sub, err := lookup(name)
		if err != nil || name != s.Subscription && (sub == nil || sub.Labels.OwnedBy(s.Subscription)) {
			return name, err
		}
		name.ID = fmt.Sprintf("%s-%d", s.DeadLetterSubscription.ID, n)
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
	s.Archive = Ref{}
	if archive := o.Archive.Value; archive != nil && archive.Labels.OwnedBy(s.Subscription) {
		s.Archive = archiveDestination(*archive)
	}
	s.AckDeadline = 0 // nothing is configured, so the deadline is taken as the service has it
	s = s.Refresh(o)
	s.Alert = s.inferAlert(o)
	return s
}
