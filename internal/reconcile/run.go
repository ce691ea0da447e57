package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/steps"
)

// run carries out the steps of one create, update or destroy.
type run struct {
	client   *gcp.Client
	live     *live
	spec     pipeline.Spec
	creating bool

	mu sync.Mutex
	// made has the objects that this run may have created: true where the service confirmed it.
	made     map[pipeline.Ref]bool
	deleted  []pipeline.Ref
	warnings []string
}

func (e *Engine) newRun(s pipeline.Spec, creating bool) *run {
	return &run{client: e.client, live: e.live, spec: s, creating: creating, made: map[pipeline.Ref]bool{}}
}

func (r *run) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *run) warn(text string) {
	r.locked(func() {
		if !slices.Contains(r.warnings, text) {
			r.warnings = append(r.warnings, text)
		}
	})
}

func (r *run) hasDeleted(name pipeline.Ref) (deleted bool) {
	r.locked(func() { deleted = slices.Contains(r.deleted, name) })
	return deleted
}

func (r *run) created() (maybe, confirmed []pipeline.Ref) {
	maybe = slices.SortedFunc(maps.Keys(r.made), pipeline.CompareRefs)
	return maybe, slices.DeleteFunc(slices.Clone(maybe), func(name pipeline.Ref) bool { return !r.made[name] })
}

// plan runs the stages and, if one fails where the plan can be taken back, takes it back.
func (r *run) plan(ctx context.Context, plan pipeline.Plan) error {
	err := plan.Stages.Run(ctx, r.step)
	failure, failed := errors.AsType[*steps.Failure](err)
	if !failed || ctx.Err() != nil {
		return err
	}
	if failure.Stage == 0 && isGuard(plan.Stages[0][0]) {
		return fmt.Errorf("%w\n\nNothing was changed.", failure.Cause) //nolint:staticcheck // Shown as a diagnostic.
	}
	for _, undo := range plan.Undo {
		if failure.Stage < undo.First || failure.Stage > undo.Last {
			continue
		}
		if undoErr := undo.Stages.Run(ctx, r.step); undoErr != nil {
			return fmt.Errorf("%w\n\nTaking the half-made change back failed too, and the next apply will: %w", err, undoErr)
		}
		return fmt.Errorf("%w\n\nTaken back by:\n  - %s", err, strings.ReplaceAll(undo.Stages.String(), "\n", "\n  - "))
	}
	return err
}

func isGuard(step pipeline.Step) bool {
	_, ok := step.(pipeline.Guard)
	return ok
}

func (r *run) step(ctx context.Context, step pipeline.Step) error {
	switch s := step.(type) {
	case pipeline.CreateTopic:
		return r.createTopic(ctx, s.Topic)
	case pipeline.UpdateTopic:
		return r.client.UpdateTopic(ctx, s.Topic, s.Fields)
	case pipeline.CreateSubscription:
		return r.afterGrant(ctx, s.AwaitGrant, func() error { return r.createSubscription(ctx, s.Subscription) })
	case pipeline.UpdateSubscription:
		if r.creating && !r.spec.Manage.Subscription && s.Subscription.Name == r.spec.Subscription {
			r.locked(func() { r.made[s.Subscription.Name] = false }) // its policy is what we made of it
		}
		return r.afterGrant(ctx, s.AwaitGrant, func() error {
			return r.afterCreate(ctx, func() error { return r.client.UpdateSubscription(ctx, s.Subscription, s.Fields) })
		})
	case pipeline.Delete:
		return r.delete(ctx, s.Name)
	case pipeline.Retire:
		return r.retire(ctx, s)
	case pipeline.Guard:
		return r.guard(ctx, s)
	case pipeline.AddMembers:
		return r.addMembers(ctx, s)
	case pipeline.CopyMembers:
		return r.copyMembers(ctx, s)
	case pipeline.TryFilter:
		return r.tryFilter(ctx, s.Subscription)
	case pipeline.Snapshot:
		return r.snapshot(ctx, s)
	case pipeline.Seek:
		return r.seek(ctx, s)
	case pipeline.PutAlert:
		return r.client.PutAlertPolicy(ctx, s.Policy)
	case pipeline.DeleteAlert:
		return except(r.client.DeleteAlertPolicy(ctx, s.Policy), gcp.ErrNotFound)
	}
	return fmt.Errorf("a step of type %T cannot be run", step)
}

// except is err, unless that is one of the outcomes which leave nothing to do.
func except(err error, fine ...error) error {
	if isAny(err, fine...) {
		return nil
	}
	return err
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// afterCreate repeats a call that misses an object, if this run has made one: new objects take a while to show.
func (r *run) afterCreate(ctx context.Context, try func() error) error {
	return gcp.Await(ctx, r.client.Patience().Visible, func(err error) (pending bool) {
		r.locked(func() {
			pending = errors.Is(err, gcp.ErrNotFound) && slices.Contains(slices.Collect(maps.Values(r.made)), true)
		})
		return pending
	}, try)
}

// afterGrant repeats a call in which the service checks a grant that may not have reached it yet.
// Which code it answers with is not documented, so the wording decides.
func (r *run) afterGrant(ctx context.Context, justGranted bool, try func() error) error {
	return gcp.Await(ctx, r.client.Patience().Grant, func(err error) bool {
		failed, ok := errors.AsType[*gcp.Error](err)
		if !ok || !justGranted || !isAny(err, gcp.ErrDenied, gcp.ErrInvalid, gcp.ErrPrecondition) {
			return false
		}
		text := strings.ToLower(failed.Message)
		return strings.Contains(text, "permission") || strings.Contains(text, "service a") || strings.Contains(text, r.spec.Agent())
	}, try)
}

// create makes an object, or finds that an earlier attempt or apply did. existing says whether the object that is
// there will do; it returns gcp.ErrNotFound for one that may be on its way out.
func (r *run) create(ctx context.Context, name pipeline.Ref, create, existing func() error) error {
	lagging := false
	return gcp.Await(ctx, r.client.Patience().Visible, func(err error) bool { return lagging && errors.Is(err, gcp.ErrNotFound) }, func() error {
		err := r.afterCreate(ctx, create)
		failed, _ := errors.AsType[*gcp.Error](err)
		lagging = errors.Is(err, gcp.ErrExists)
		if !lagging || failed.Repeated {
			r.locked(func() { r.made[name] = r.made[name] || err == nil })
		}
		if lagging {
			return existing()
		}
		return err
	})
}

func (r *run) createTopic(ctx context.Context, want pipeline.Topic) error {
	return r.create(ctx, want.Name, func() error { return r.client.CreateTopic(ctx, want) }, func() error {
		have, err := r.client.Topic(ctx, want.Name)
		if err == nil && !have.Labels.OwnedBy(r.spec.Subscription) {
			return r.spec.Taken(want.Name, have.Labels)
		}
		return err
	})
}

func (r *run) createSubscription(ctx context.Context, want pipeline.Subscription) error {
	return r.create(ctx, want.Name, func() error { return r.client.CreateSubscription(ctx, want) }, func() error {
		have, err := r.client.Subscription(ctx, want.Name)
		switch {
		case err != nil:
			return err
		case r.hasDeleted(want.Name) && !have.CanBecome(want):
			return fmt.Errorf("%s was deleted and is still there (%w)", want.Name, gcp.ErrNotFound)
		case !have.Labels.OwnedBy(r.spec.Subscription) || want.Labels.Unfinished() && !have.Labels.Unfinished():
			return r.spec.Taken(want.Name, have.Labels)
		case !have.CanBecome(want):
			return pipeline.Refuse("It read as missing, but is there with another topic, filter or ordering. Plan again.")
		}
		return nil
	})
}

func (r *run) delete(ctx context.Context, name pipeline.Ref) error {
	var err error
	switch name.Kind {
	case pipeline.KindTopic:
		err = r.client.DeleteTopic(ctx, name)
	case pipeline.KindSnapshot:
		err = except(r.client.DeleteSnapshot(ctx, name), pipeline.ErrUnsupported)
	default:
		err = r.client.DeleteSubscription(ctx, name)
	}
	if err = except(err, gcp.ErrNotFound); err == nil {
		r.locked(func() { r.deleted = append(r.deleted, name) })
	}
	return err
}

// addMembers has the service agent made if the grant fails for want of it, as it does in a new project.
func (r *run) addMembers(ctx context.Context, s pipeline.AddMembers) error {
	add := func() error { return except(r.client.AddMembers(ctx, s.On, s.Bindings), pipeline.ErrUnsupported) }
	if pubsub := s.On.Kind == pipeline.KindTopic || s.On.Kind == pipeline.KindSubscription; pubsub {
		once := add
		add = func() error { return r.afterCreate(ctx, once) }
	}
	noAgent := func(err error) bool {
		return errors.Is(err, gcp.ErrInvalid) && strings.Contains(err.Error(), "does not exist")
	}
	if err := add(); !noAgent(err) {
		return err
	}
	project := r.spec.Subscription.Project
	agent, err := r.client.GenerateAgent(ctx, project)
	if err != nil {
		return fmt.Errorf("the service agent %s does not exist yet, and could not be generated: %w", r.spec.Agent(), err)
	}
	if agent != "" && !strings.EqualFold(agent, r.spec.Agent()) {
		return pipeline.Refuse("The service agent of project %s is %s, so project_number = %q is wrong. Correct it, or leave it out.",
			project, agent, r.spec.ProjectNumber)
	}
	return gcp.Await(ctx, r.client.Patience().Grant, noAgent, add)
}

func (r *run) copyMembers(ctx context.Context, s pipeline.CopyMembers) error {
	var policy pipeline.Policy
	err := r.afterCreate(ctx, func() (err error) {
		policy, err = r.client.Policy(ctx, s.From)
		return err
	})
	if policy = policy.Living(); err != nil || len(policy) == 0 {
		return except(err, pipeline.ErrUnsupported)
	}
	return r.addMembers(ctx, pipeline.AddMembers{On: s.To, Bindings: policy})
}

func (r *run) tryFilter(ctx context.Context, trial pipeline.Subscription) error {
	// One that is there already may have had another filter.
	return gcp.Await(ctx, r.client.Patience().Visible, func(err error) bool { return errors.Is(err, gcp.ErrExists) }, func() error {
		err := r.afterCreate(ctx, func() error { return r.client.CreateSubscription(ctx, trial) })
		if errors.Is(err, gcp.ErrInvalid) {
			return pipeline.Refuse("Pub/Sub does not take the new filter, so the subscription was left as it is. Correct filter. %v", err)
		}
		return cmp.Or(r.delete(ctx, trial.Name), err)
	})
}

func (r *run) snapshot(ctx context.Context, s pipeline.Snapshot) error {
	labels := pipeline.Labels{pipeline.OwnerLabel: pipeline.Owner(r.spec.Subscription)}
	err := r.afterCreate(ctx, func() error { return r.client.CreateSnapshot(ctx, s.Name, s.Of.Name, labels) })
	switch {
	case errors.Is(err, gcp.ErrPrecondition):
		next := "Let consumers work off the oldest messages, then apply again."
		if s.Of.Holding() {
			next = "It may have the only copy of them: point a consumer at it until the oldest are processed, then apply again."
		}
		return pipeline.Refuse("The backlog of %s cannot be carried over: a snapshot takes no message older than 6 days and 23 hours. %s %v", s.Of.Name, next, err)
	case errors.Is(err, pipeline.ErrUnsupported):
		r.warn("The emulator has no snapshots, so the rebuild carries no message over.")
		if r.spec.ForceDestroy {
			return nil
		}
		return r.guard(ctx, pipeline.Guard{Subscription: s.Of})
	case err == nil:
		r.locked(func() { r.made[s.Name] = true })
	}
	// One from an earlier attempt has all that a new one would: it takes in whatever is published after it.
	return except(err, gcp.ErrExists)
}

func (r *run) seek(ctx context.Context, s pipeline.Seek) error {
	if err := r.afterCreate(ctx, func() error { return r.client.Seek(ctx, s.Subscription, s.Snapshot) }); err != nil {
		return except(err, pipeline.ErrUnsupported)
	}
	select {
	case <-time.After(r.client.Patience().Seek):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
