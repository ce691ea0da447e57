package fleet

import (
	"context"
	"slices"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/reconcile"
)

// Adoption is the configuration that makes pipelines of existing subscriptions.
type Adoption struct {
	HCL []byte
	// Pipelines is how many resources it has. Withheld is how many more are commented out, since their repair
	// would delete a subscription.
	Pipelines, Withheld int
}

// adoptee is one resource of an Adoption.
type adoptee struct {
	Chain
	address string
	// topicFrom and readerFrom are the pipelines that create a missing part which this one shares.
	topicFrom, readerFrom *adoptee
	// repairs are the findings that the first apply puts right, and remains those that it does not.
	repairs, remains []finding.Finding
}

// withheld reports whether the first apply would delete a subscription, to make it anew.
func (a *adoptee) withheld() bool {
	s, o := a.Spec, a.Observed
	astray := func(sub *pipeline.Subscription) bool {
		return sub != nil && s.Manages(sub.Name) && !sub.Reads(s.DeadLetterTopic)
	}
	unfinished := a.deadLetterHolding() != nil
	return a.needsRebuild() || unfinished || astray(o.DeadLetterSubscription.Value) || astray(o.Archive.Value)
}

// imported is false for a pipeline that attaches to a subscription and has nothing to take over yet.
func (a *adoptee) imported() bool { return a.Spec.Manage.Subscription || a.source().DeadLetter != nil }

// Adopt writes a configuration whose first apply repairs what it manages, deletes nothing and keeps every other setting.
func Adopt(ctx context.Context, client *gcp.Client, sel Selection, progress Progress) (Adoption, error) {
	s, subs, err := pick(ctx, client, sel)
	if err != nil {
		return Adoption{}, err
	}
	chains, err := s.discover(ctx, subs, reconcile.Scope{Grants: true, Alerts: true}, progress)
	if err == nil {
		err = s.judge(ctx, chains)
	}
	if err != nil {
		return Adoption{}, err
	}
	taken := addresses{}
	var live, withheld []*adoptee
	for _, chain := range chains {
		if a := (&adoptee{Chain: chain, address: taken.next(pipelineType, chain.Spec.Subscription)}); a.withheld() {
			withheld = append(withheld, a)
		} else {
			live = append(live, a)
		}
	}
	// Those that are commented out come last, so that no other rests on them.
	all := slices.Concat(live, withheld)
	adoption, parts := Adoption{Pipelines: len(live), Withheld: len(withheld)}, newAllotment(s, all)
	for i, a := range all {
		if err := parts.allot(ctx, a); err != nil {
			return Adoption{}, err
		}
		if i > 0 {
			adoption.HCL = append(adoption.HCL, '\n')
		}
		adoption.HCL = append(adoption.HCL, a.hcl()...)
	}
	return adoption, nil
}

// allotment decides which pipeline manages each dead-letter topic and subscription.
type allotment struct {
	*survey
	joining map[pipeline.Ref]int      // by dead-letter topic, the adopted subscriptions that do not forward to it yet
	sources map[pipeline.Ref]bool     // the adopted subscriptions and their topics
	makers  map[pipeline.Ref]*adoptee // by dead-letter topic, who creates what is missing of it
	named   map[pipeline.Ref]bool     // the subscriptions that will be created
}

func newAllotment(s *survey, all []*adoptee) *allotment {
	p := &allotment{
		survey: s, joining: map[pipeline.Ref]int{}, sources: map[pipeline.Ref]bool{},
		makers: map[pipeline.Ref]*adoptee{}, named: map[pipeline.Ref]bool{},
	}
	for _, a := range all {
		p.sources[a.Spec.Subscription], p.sources[a.Spec.Topic] = true, true
		if !a.source().ForwardsTo(a.Spec.DeadLetterTopic) {
			p.joining[a.Spec.DeadLetterTopic]++
		}
	}
	return p
}

func (p *allotment) allot(ctx context.Context, a *adoptee) error {
	spec := &a.Spec
	spec.Manage.Subscription = !ownedElsewhere(a.source())
	// A create takes over nothing that exists.
	if a.imported() {
		if err := p.claim(ctx, a); err != nil {
			return err
		}
	}
	a.forecast()
	if !a.Observed.DeadLetterSubscription.Absent() {
		return nil
	}
	if maker := p.makers[spec.DeadLetterTopic]; maker != nil {
		a.readerFrom, spec.Manage.DeadLetterSubscription = maker, false
		if a.Observed.DeadLetterTopic.Absent() {
			a.topicFrom, spec.Manage.DeadLetterTopic = maker, false
		}
		return nil
	}
	// Topics of one id in two projects would give their subscriptions one name.
	name, err := spec.NameReader(func(name pipeline.Ref) (*pipeline.Subscription, error) {
		if p.named[name] {
			return &pipeline.Subscription{}, nil
		}
		return p.subscriptions[name], nil
	})
	spec.DeadLetterSubscription, p.named[name], p.makers[spec.DeadLetterTopic] = name, true, a
	return err
}

// claim has the pipeline manage the existing parts that it alone uses, with the settings that they have.
// Parts in other projects stay references: their other users cannot be seen.
func (p *allotment) claim(ctx context.Context, a *adoptee) error {
	spec, topic, reader := &a.Spec, a.Observed.DeadLetterTopic.Value, a.Observed.DeadLetterSubscription.Value
	alone, err := p.usesAlone(ctx, a)
	if err != nil {
		return err
	}
	if alone && !topic.Labels.Foreign(spec.Subscription) {
		spec.Manage.DeadLetterTopic = true
	}
	if reader != nil && (alone || slices.Equal(reader.KeepsOnly(), []string{spec.Subscription.ID})) &&
		reader.Name.Project == spec.Subscription.Project && reader.DeadLetter == nil && !p.sources[reader.Name] &&
		!reader.Labels.Foreign(spec.Subscription) && !triggered(reader) {
		spec.Manage.DeadLetterSubscription = true
		*spec = spec.Refresh(a.Observed)
	}
	return nil
}

// usesAlone reports whether the dead-letter topic exists and is no other pipeline's, as its target or as its source.
func (p *allotment) usesAlone(ctx context.Context, a *adoptee) (bool, error) {
	topic := a.Spec.DeadLetterTopic
	if a.Observed.DeadLetterTopic.Value == nil || topic.Project != a.Spec.Subscription.Project ||
		p.forwarders[topic]+p.joining[topic] > 1 || p.sources[topic] {
		return false, nil
	}
	readers, err := p.readersOf(ctx, topic)
	if err != nil || readers.forward {
		return false, unlessLasting(err)
	}
	policy, err := p.Policy(ctx, topic)
	return !a.Spec.SharedAbroad(policy), unlessLasting(err)
}

// unlessLasting drops an error that is an answer, such as a refusal.
func unlessLasting(err error) error {
	if gcp.Lasting(err) {
		return nil
	}
	return err
}

// forecast sorts the audit's findings by whether a plan of the adopted pipeline would repair them.
func (a *adoptee) forecast() {
	repairable, _ := finding.Split(pipeline.Findings(a.Spec, a.Observed, pipeline.View{Declared: true}))
	drift := finding.Lines(repairable)
	for _, f := range a.Findings {
		switch {
		case f.Severity == finding.Advice || f.Code == finding.GrantUnverified:
		case drift.Has(f.Code), f.Code == finding.DeadLetterTopicMissing && drift.Has(finding.DeadLetterPolicyChanged):
			a.repairs = append(a.repairs, f)
		default:
			a.remains = append(a.remains, f)
		}
	}
}
