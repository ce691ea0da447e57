package replay

import (
	"context"
	"slices"
	"sync"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
	"github.com/deadletter/terraform-provider-deadletter/internal/fleet"
	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/reconcile"
)

// Role is a link's place in the chain. Roles and states are public: scripts match on them.
type Role string

// The roles, in the order in which a message meets them.
const (
	RoleTopic           Role = "topic"
	RoleSubscription    Role = "subscription"
	RolePolicy          Role = "dead-letter-policy"
	RoleSubscriberGrant Role = "subscriber-grant"
	RolePublisherGrant  Role = "publisher-grant"
	RoleDeadLetterTopic Role = "dead-letter-topic"
	RoleQueue           Role = "dead-letter-subscription"
	RoleArchive         Role = "archive"
	RoleFormerQueue     Role = "former-dead-letter-subscription"
)

// State is how a link is.
type State string

// The states.
const (
	StateOK      State = "ok"
	StateWarning State = "warning"
	StateBroken  State = "broken"
	StateUnknown State = "unknown" // it could not be checked, or a broken link hides it
)

// Link is one part of the chain.
type Link struct {
	Role   Role
	Object pipeline.Ref // zero if it has no name any more
	State  State
	// Subscription is set for a subscription that exists, and Backlog if its metric has a sample.
	Subscription *pipeline.Subscription
	Backlog      *gcp.Backlog
}

// Status is a pipeline's chain as it is now.
type Status struct {
	Links    []Link
	Findings []finding.Finding
	// Attempts is zero, and Window means nothing, without a dead-letter policy.
	Attempts int
	Window   pipeline.Window
}

// Broken reports whether there is an error finding.
func (s Status) Broken() bool {
	return slices.ContainsFunc(s.Findings, func(f finding.Finding) bool { return f.Severity == finding.Error })
}

// Status checks every link. It pulls no message.
func (o *Operator) Status(ctx context.Context) (Status, error) {
	c, findings, err := o.inspect(ctx)
	if err != nil {
		return Status{}, err
	}
	status := Status{Links: c.links(), Findings: findings}
	if source := c.seen.Subscription.Value; source != nil && source.DeadLetter != nil {
		status.Attempts = source.DeadLetter.MaxAttempts
		status.Window = source.Retry.Window(status.Attempts)
	}
	var reads sync.WaitGroup
	for i := range status.Links {
		link := &status.Links[i]
		link.mark(findings)
		if link.Subscription != nil {
			reads.Go(func() { link.Backlog = o.backlog(ctx, link.Object) })
		}
	}
	reads.Wait()
	return status, ctx.Err()
}

// inspect finds the chain and judges it. A subscription that carries its pipeline's label is held to what a pipeline
// promises; any other is judged as an audit would.
func (o *Operator) inspect(ctx context.Context) (chain, []finding.Finding, error) {
	number, err := o.projectNumber(ctx)
	if err != nil {
		return chain{}, nil, err
	}
	c, err := o.locate(ctx, number, reconcile.Scope{Grants: true})
	if err != nil {
		return c, nil, err
	}
	var view pipeline.View
	source := c.seen.Subscription.Value
	if source != nil && source.Labels.OwnedBy(o.source) {
		view.Declared = true
		c.spec.Manage = pipeline.Manage{Subscription: true} // we repair nothing, so what we cannot see is unverified
		if c.seen, err = reconcile.Observe(ctx, o.client, c.spec, reconcile.Scope{Grants: true, Holdings: true}); err != nil {
			return c, nil, err
		}
	}
	if source != nil && source.DeadLetter != nil {
		view.Unwatched = o.unwatched(ctx, c.spec)
	}
	view.ReadsDeadLetters = source != nil && source.Labels.Foreign(o.source)
	return c, pipeline.Findings(c.spec, c.seen, view), nil
}

// unwatched is only for advice, so policies that cannot be read count as watching.
func (o *Operator) unwatched(ctx context.Context, spec pipeline.Spec) bool {
	ctx, cancel := context.WithTimeout(ctx, metricTimeout)
	defer cancel()
	for _, project := range slices.Compact([]string{o.source.Project, spec.DeadLetterSubscription.Project}) {
		if policies, err := o.client.AlertPolicies(ctx, project); err != nil || fleet.Watched(policies, spec) {
			return false
		}
	}
	return true
}

// links lists the chain, each link ok if it was seen and otherwise unknown.
func (c chain) links() []Link {
	spec, seen := c.spec, c.seen
	link := func(role Role, object pipeline.Ref, present bool) Link {
		if present {
			return Link{Role: role, Object: object, State: StateOK}
		}
		return Link{Role: role, Object: object, State: StateUnknown}
	}
	subscription := func(role Role, name pipeline.Ref, sub *pipeline.Subscription) Link {
		l := link(role, name, sub != nil)
		l.Subscription = sub
		return l
	}
	source := seen.Subscription.Value
	links := []Link{
		link(RoleTopic, spec.Topic, seen.Topic.Value != nil),
		subscription(RoleSubscription, spec.Subscription, source),
		link(RolePolicy, spec.Subscription, source != nil && source.DeadLetter != nil),
		link(RoleSubscriberGrant, spec.Subscription, seen.Subscriber.Status == pipeline.GrantHeld),
		link(RolePublisherGrant, spec.DeadLetterTopic, seen.Publisher.Status == pipeline.GrantHeld),
		link(RoleDeadLetterTopic, spec.DeadLetterTopic, seen.DeadLetterTopic.Value != nil),
		subscription(RoleQueue, spec.DeadLetterSubscription, seen.DeadLetterSubscription.Value),
	}
	if !spec.Archive.IsZero() {
		links = append(links, subscription(RoleArchive, spec.ArchiveSubscription(), seen.Archive.Value))
	}
	if c.former != nil {
		links = append(links, subscription(RoleFormerQueue, c.former.Name, c.former))
	}
	return links
}

// mark gives a link the state of its worst finding.
func (l *Link) mark(findings []finding.Finding) {
	for _, f := range findings {
		switch {
		case !l.concerns(f), l.State == StateBroken:
		case f.Severity == finding.Error:
			l.State = StateBroken
		case f.Severity == finding.Warning && f.Code != finding.GrantUnverified && f.Code != finding.Unreadable:
			l.State = StateWarning
		}
	}
}

func (l *Link) concerns(f finding.Finding) bool {
	switch f.Code {
	case finding.SubscriptionOrphaned:
		return l.Role == RoleTopic || l.Role == RoleSubscription
	case finding.RebuildUnfinished:
		return l.Role == RoleSubscription
	case finding.DeadLetterPolicyMissing, finding.DeadLetterPolicyChanged, finding.DeadLetterLoop, finding.RetryOutlastsRetention:
		return l.Role == RolePolicy
	case finding.SubscriberGrantMissing:
		return l.Role == RoleSubscriberGrant
	case finding.PublisherGrantMissing:
		return l.Role == RolePublisherGrant
	case finding.DeadLetterTopicMissing:
		return l.Role == RoleDeadLetterTopic
	case finding.DeadLetterSubscriptionMissing:
		return l.Role == RoleQueue
	case finding.DeadLetterRebuildUnfinished:
		return l.Subscription != nil && f.Object == pipeline.HoldingOf(l.Object).String()
	case finding.ArchiveGrantMissing:
		return l.Role == RoleArchive
	default:
		// The policy and the grants share their objects with other links.
		return f.Object == l.Object.String() && l.Role != RolePolicy && l.Role != RoleSubscriberGrant && l.Role != RolePublisherGrant
	}
}
