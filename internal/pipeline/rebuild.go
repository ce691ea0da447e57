package pipeline

// The stages of a rebuild, kept in the holding subscription's label so that any later apply can carry on.
const (
	// stageCopying: the subscription is untouched, and the holding one may be incomplete.
	stageCopying = "copying"
	// stageCopied: the holding subscription has all. The subscription is the old one, gone, or new and maybe empty.
	stageCopied = "copied"
	// stageRestored: the new subscription has all. Only the clearing up is left.
	stageRestored = "restored"
)

// rebuild replaces the subscription under its name. At every moment its messages, IAM members and unmodelled
// settings are in the subscription or in the holding one. Each seek draws on a snapshot of a subscription that
// outlives the seek, since it is not confirmed that a snapshot survives its subscription.
func (d *diff) rebuild() {
	if d.Prior != nil && !d.Rebuilds() {
		d.notShown(d.Want.Subscription)
		return
	}
	old, holding := d.seen.Subscription.Value, d.seen.holding(d.Want)
	d.plan.Stages.Add(d.publisherGrant()...)
	if holding != nil && !d.usable(*holding, old) {
		old = d.dropHolding(*holding, old)
		holding = nil
	}
	fits := old != nil && old.CanBecome(d.source(*old, d.forward))
	switch {
	case fits:
		d.plan.Stages.Add(d.updateSource(*old)...)
	case old == nil:
		// Whatever its stage, the holding subscription is all that is left.
		holding = d.setStage(*holding, stageCopied)
		d.plan.Stages.Add(CreateSubscription{Subscription: d.source(*holding, d.forward)})
	case old.Delivery.Other:
		d.refusals = append(d.refusals, Refuse("%s exports in a way that this provider does not model, so a rebuild could not keep it. "+
			"Remove the export, apply, then set it again.", old.Name))
		return
	case old.DeadLetter != nil && d.seen.DeadLetterSubscription.Refused != nil:
		d.refusals = append(d.refusals, Refuse("%s is not rebuilt, because the new one would get no dead-letter policy. %v",
			old.Name, d.Want.losesDeadLetters(d.seen)))
		return
	default:
		holding = d.hold(*old, holding)
		if !old.Reads(d.Want.Topic) {
			d.plan.Stages.Add(d.guard(*old)...)
		}
		d.plan.Stages.Add(Delete{old.Name})
		fresh := *old
		fresh.DeadLetter = nil
		d.plan.Stages.Add(CreateSubscription{Subscription: d.source(fresh, d.forward)})
	}
	if holding != nil {
		d.restore(*holding)
	}
	d.plan.Stages.Add(d.subscriberGrant(!fits)...)
}

// usable reports whether an unfinished rebuild's holding subscription still has a part to play.
func (d *diff) usable(holding Subscription, old *Subscription) bool {
	if !holding.Reads(d.Want.Topic) {
		return false
	}
	if old == nil || holding.Labels[stageLabel] == stageCopied {
		return true
	}
	return holding.Labels[stageLabel] == stageCopying && !old.CanBecome(d.source(*old, d.forward))
}

// dropHolding clears up a rebuild that is over or was called off, and returns the subscription as it then is.
func (d *diff) dropHolding(holding Subscription, old *Subscription) *Subscription {
	spare := holding.spareCopyOf(old)
	if old == nil {
		old = new(d.source(holding, d.forward))
		d.plan.Stages.Add(CreateSubscription{Subscription: *old})
	}
	if !spare {
		d.plan.Stages.Add(append(d.guard(holding), CopyMembers{From: holding.Name, To: old.Name})...)
	}
	d.plan.Stages = append(d.plan.Stages, d.Want.clearUp()...)
	return old
}

// spareCopyOf reports whether the holding subscription has nothing that the source lacks.
func (s Subscription) spareCopyOf(source *Subscription) bool {
	return s.Labels[stageLabel] != stageCopied && source != nil && source.Reads(s.Topic)
}

// hold brings a rebuild to the point where the old subscription may go, and returns the holding subscription.
func (d *diff) hold(old Subscription, holding *Subscription) *Subscription {
	want := d.Want
	if holding == nil {
		holding = &Subscription{
			Name: want.HoldingSubscription(), Topic: want.Topic, Unmodelled: old.Unmodelled,
			Labels:   old.Labels.without(creatingLabel).with(OwnerLabel, Owner(want.Subscription)).with(stageLabel, stageCopying),
			Settings: Settings{AckDeadline: 10, Retention: max(old.Retention, want.Retention, 7*Day), TTL: Never, Ordering: old.Ordering},
		}
		d.plan.Stages.Add(append(want.deleteSnapshots(), CreateSubscription{Subscription: *holding})...)
	}
	first, carries := len(d.plan.Stages), old.Reads(want.Topic)
	copying := holding.Labels[stageLabel] != stageCopied
	if filter := want.FullFilter(); filter != "" && !SameFilter(filter, old.Filter) {
		// A filter that the service refuses must be found out while the subscription stands.
		d.plan.Stages.Add(TryFilter{Subscription{
			Name: want.trialSubscription(), Topic: want.Topic, Filter: filter, Labels: Labels{OwnerLabel: Owner(want.Subscription)},
			Settings: Settings{AckDeadline: 10, Retention: minRetention, TTL: Day},
		}})
	}
	if copying && carries {
		d.plan.Stages.Add(Snapshot{Name: want.backlogSnapshot(), Of: old})
		d.plan.Stages.Add(Seek{Subscription: holding.Name, Snapshot: want.backlogSnapshot()})
	}
	// The snapshot for the way back is taken now: a backlog too old for it must stop us while the subscription stands.
	d.plan.Stages.Add(CopyMembers{From: old.Name, To: holding.Name}, Snapshot{Name: want.holdingSnapshot(), Of: *holding})
	if copying && carries {
		d.plan.undoSince(first, want.clearUp()...)
	}
	return d.setStage(*holding, stageCopied)
}

// restore gives the subscription what the holding one kept, and then removes that.
func (d *diff) restore(holding Subscription) {
	want := d.Want
	// Taking the snapshot again changes nothing, unless the first has expired or was never made.
	d.plan.Stages.Add(CopyMembers{From: holding.Name, To: want.Subscription}, Snapshot{Name: want.holdingSnapshot(), Of: holding})
	d.plan.Stages.Add(Seek{Subscription: want.Subscription, Snapshot: want.holdingSnapshot()})
	d.setStage(holding, stageRestored)
	d.plan.Stages = append(d.plan.Stages, want.clearUp()...)
}

func (d *diff) setStage(holding Subscription, stage string) *Subscription {
	if holding.Labels[stageLabel] != stage {
		holding.Labels = holding.Labels.with(stageLabel, stage)
		d.plan.Stages.Add(relabel(holding.Name, holding.Labels))
	}
	return &holding
}

// clearUp deletes the holding subscription last: while it exists, the next plan knows that work is left.
func (s Spec) clearUp() [][]Step {
	return [][]Step{append(s.deleteSnapshots(), Delete{s.trialSubscription()}), {Delete{s.HoldingSubscription()}}}
}

func (s Spec) deleteSnapshots() []Step {
	return []Step{Delete{s.backlogSnapshot()}, Delete{s.holdingSnapshot()}}
}

func (s Spec) trialSubscription() Ref { return s.scratch(KindSubscription, "trial") }
func (s Spec) backlogSnapshot() Ref   { return s.scratch(KindSnapshot, "backlog") }
func (s Spec) holdingSnapshot() Ref   { return s.scratch(KindSnapshot, "holding") }
