// Package reconcile observes one pipeline, runs its steps and reads the result back.
package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// Source answers reads: the service itself, as *gcp.Client, or something that has asked it before.
type Source interface {
	Topic(context.Context, pipeline.Ref) (pipeline.Topic, error)
	Subscription(context.Context, pipeline.Ref) (pipeline.Subscription, error)
	TopicSubscriptions(context.Context, pipeline.Ref) ([]pipeline.Ref, error)
	Policy(context.Context, pipeline.Ref) (pipeline.Policy, error)
	AlertPolicies(ctx context.Context, project string) ([]pipeline.AlertPolicy, error)
}

// Scope says what to read beyond the topics and subscriptions that a Spec names.
type Scope struct {
	Grants bool
	// Alerts and Archive look for those even where the Spec has none.
	Alerts, Archive bool
	// Holdings looks for an unfinished rebuild of the dead-letter side even where the Spec does not manage that.
	Holdings bool
	// Handover looks for the record of a replacement.
	Handover bool
}

// see sorts a read's outcome. A refusal is an outcome only if it is tolerated; any other failure is an error.
func see[T any](value T, err error, tolerateRefusal bool) (pipeline.Seen[T], error) {
	switch {
	case err == nil:
		return pipeline.Found(value), nil
	case errors.Is(err, gcp.ErrNotFound):
		return pipeline.Seen[T]{}, nil
	case tolerateRefusal && gcp.Lasting(err):
		return pipeline.Seen[T]{Refused: err}, nil
	}
	return pipeline.Seen[T]{}, err
}

// fetch starts a read of one object, unless its name is zero.
func fetch[T any](ctx context.Context, g *errgroup.Group, into *pipeline.Seen[T], name pipeline.Ref, tolerateRefusal bool,
	read func(context.Context, pipeline.Ref) (T, error),
) {
	if name.IsZero() {
		return
	}
	g.Go(func() error {
		value, err := read(ctx, name)
		*into, err = see(value, err, tolerateRefusal)
		return err
	})
}

// Observe reads a pipeline in one round trip, and in a second where a grant is not on the object itself.
// It fails if the subscription or a managed part cannot be read.
func Observe(ctx context.Context, from Source, s pipeline.Spec, scope Scope) (pipeline.Observed, error) {
	var o pipeline.Observed
	g, gctx := errgroup.WithContext(ctx)
	fetch(gctx, g, &o.Subscription, s.Subscription, false, from.Subscription)
	fetch(gctx, g, &o.Topic, s.Topic, !s.Manage.Topic, from.Topic)
	fetch(gctx, g, &o.DeadLetterTopic, s.DeadLetterTopic, !s.Manage.DeadLetterTopic, from.Topic)
	fetch(gctx, g, &o.DeadLetterSubscription, s.DeadLetterSubscription, !s.Manage.DeadLetterSubscription, from.Subscription)
	if s.Manage.Subscription {
		fetch(gctx, g, &o.Holding, s.HoldingSubscription(), true, from.Subscription)
	}
	if s.Manage.DeadLetterSubscription || scope.Holdings {
		fetch(gctx, g, &o.DeadLetterHolding, pipeline.HoldingOf(s.DeadLetterSubscription), true, from.Subscription)
	}
	if !s.Archive.IsZero() || scope.Holdings {
		fetch(gctx, g, &o.ArchiveHolding, pipeline.HoldingOf(s.ArchiveSubscription()), true, from.Subscription)
	}
	if scope.Handover {
		fetch(gctx, g, &o.Handover, s.HandoverTopic(), true, from.Topic)
	}
	if !s.Archive.IsZero() || scope.Archive && len(s.ArchiveSubscription().ID) <= 255 {
		fetch(gctx, g, &o.Archive, s.ArchiveSubscription(), s.Archive.IsZero(), from.Subscription)
	}
	if s.Alert != nil || scope.Alerts {
		fetch(gctx, g, &o.Alerts, s.Subscription, true, func(ctx context.Context, sub pipeline.Ref) ([]pipeline.AlertPolicy, error) {
			all, err := from.AlertPolicies(ctx, sub.Project)
			return slices.DeleteFunc(slices.Clone(all), func(p pipeline.AlertPolicy) bool { return !p.Labels.OwnedBy(sub) }), err
		})
	}
	if scope.Grants {
		judgeGrants(gctx, g, from, s, s.Manage.IAM, &o)
	}
	if err := g.Wait(); err != nil {
		return o, err
	}
	if source := o.Subscription.Value; source != nil {
		o.Loop = pipeline.FindLoop(*source, func(pipeline.Ref) []pipeline.Subscription {
			if reader := o.DeadLetterSubscription.Value; reader != nil {
				return []pipeline.Subscription{*reader}
			}
			return nil
		})
	}
	return o, nil
}

func judgeGrants(ctx context.Context, g *errgroup.Group, from Source, s pipeline.Spec, managed bool, o *pipeline.Observed) {
	check := func(into *pipeline.Grant, need pipeline.Need) {
		g.Go(func() (err error) {
			*into, err = CheckGrant(ctx, from, need, managed)
			return err
		})
	}
	check(&o.Publisher, s.PublisherNeed())
	check(&o.Subscriber, s.SubscriberNeed())
	if !s.Archive.IsZero() {
		check(&o.ArchiveWriter, s.ArchiveNeed())
	}
}

// CheckGrant looks for a grant on its object and then on that object's project. A managed grant that is seen to be
// off the object, and not seen on the project, is missing whatever else might hide it: we can simply write it.
func CheckGrant(ctx context.Context, from Source, need pipeline.Need, managed bool) (pipeline.Grant, error) {
	policy, err := from.Policy(ctx, need.On)
	own, err := see(policy, err, true)
	switch {
	case err == nil && own.Absent() && (need.On.Kind == pipeline.KindTable || need.On.Kind == pipeline.KindBucket):
		// No apply makes a destination, so its grant is no repair to plan, and must not hold up those that are.
		return pipeline.Grant{Status: pipeline.GrantUnverified, Why: "that destination does not exist"}, nil
	case err != nil || own.Absent():
		return pipeline.Grant{Status: pipeline.GrantMissing}, err
	case errors.Is(own.Refused, pipeline.ErrUnsupported):
		return pipeline.Grant{Status: pipeline.GrantSkipped}, nil
	case need.Agent == "":
		return pipeline.Grant{Status: pipeline.GrantUnverified, Why: "the project's number, which names the agent, is not known; set project_number"}, nil
	}
	grant := need.Judge(own)
	if grant.Status != pipeline.GrantHeld && need.On.Project != "" {
		policy, err := from.Policy(ctx, pipeline.ProjectRef(need.On.Project))
		project, err := see(policy, err, true)
		if err != nil {
			return grant, err
		}
		grant = need.Judge(own, project)
	}
	if managed && own.Refused == nil && grant.Status == pipeline.GrantUnverified {
		grant = pipeline.Grant{Status: pipeline.GrantMissing}
	}
	grant.Hidden = own.Refused != nil
	return grant, nil
}

// staleWait bounds the wait for reads that contradict each other to agree.
const staleWait = 3 * time.Second

// settle repeats read for a moment while it is in doubt, and then takes it as it is.
func settle(ctx context.Context, read func() (doubtful bool, err error)) error {
	stale := errors.New("stale read")
	return except(gcp.Await(ctx, staleWait, func(err error) bool { return errors.Is(err, stale) }, func() error {
		doubtful, err := read()
		if err == nil && doubtful {
			return stale
		}
		return err
	}), stale)
}

func observeSettled(ctx context.Context, from Source, s pipeline.Spec, scope Scope) (o pipeline.Observed, err error) {
	err = settle(ctx, func() (_ bool, err error) {
		o, err = Observe(ctx, from, s, scope)
		return s.Doubtful(o), err
	})
	return o, err
}
