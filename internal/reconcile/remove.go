package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/steps"
)

// Destroy removes a pipeline, and returns warnings of what it left in place or skipped.
func (e *Engine) Destroy(ctx context.Context, r pipeline.Removal) ([]string, error) {
	o, neighbours, err := e.surveyRemoval(ctx, r.Spec)
	if err != nil {
		return nil, err
	}
	if refused := o.Alerts.Refused; refused != nil && !errors.Is(refused, pipeline.ErrUnsupported) {
		return nil, fmt.Errorf("the alert policy cannot be removed, so nothing was: %w", refused)
	}
	plan, run := pipeline.Destroy(r, o, neighbours), e.newRun(r.Spec, false)
	if err := run.plan(ctx, plan); err != nil {
		return nil, err
	}
	return append(plan.Warnings, run.warnings...), nil
}

// surveyRemoval reads a pipeline and the other users of the parts that it manages, all at once.
func (e *Engine) surveyRemoval(ctx context.Context, s pipeline.Spec) (o pipeline.Observed, n pipeline.Neighbours, err error) {
	err = settle(ctx, func() (bool, error) {
		g, ctx := errgroup.WithContext(ctx)
		g.Go(func() (err error) {
			o, err = Observe(ctx, e.live, s, Scope{})
			return err
		})
		g.Go(func() (err error) {
			n, err = e.live.neighbours(ctx, s)
			return err
		})
		err := g.Wait()
		return s.Doubtful(o) || n.Contradict(s, o), err
	})
	return o, n, err
}

func (l *live) neighbours(ctx context.Context, s pipeline.Spec) (n pipeline.Neighbours, err error) {
	g, ctx := errgroup.WithContext(ctx)
	var subscribers, deadLetterSubscribers pipeline.Seen[[]pipeline.Ref]
	if s.Manage.Topic {
		fetch(ctx, g, &subscribers, s.Topic, true, l.TopicSubscriptions)
	}
	if s.Manage.DeadLetterTopic {
		fetch(ctx, g, &deadLetterSubscribers, s.DeadLetterTopic, true, l.TopicSubscriptions)
	}
	if s.ProjectNumber != "" { // or else our own agent would pass for another project's
		fetch(ctx, g, &n.Publishers, s.DeadLetterTopic, true, l.Policy)
	}
	projects := []string{s.Subscription.Project}
	for _, part := range s.Parts() {
		if !slices.Contains(projects, part.Project) {
			projects = append(projects, part.Project)
		}
	}
	listings := make([]pipeline.Seen[[]pipeline.Subscription], len(projects))
	for i, project := range projects {
		fetch(ctx, g, &listings[i], pipeline.ProjectRef(project), true, func(ctx context.Context, _ pipeline.Ref) ([]pipeline.Subscription, error) {
			return l.Subscriptions(ctx, project)
		})
	}
	if err := g.Wait(); err != nil {
		return n, err
	}

	n.Subscribers = map[pipeline.Ref]pipeline.Seen[[]pipeline.Ref]{s.Topic: subscribers, s.DeadLetterTopic: deadLetterSubscribers}
	var all []pipeline.Subscription
	for _, listing := range listings {
		if listing.Refused != nil {
			n.Subscriptions.Refused = listing.Refused
			return n, nil //nolint:nilerr // A refusal is an outcome: what we may not list is left in place.
		} else if listing.Value != nil {
			all = append(all, *listing.Value...)
		}
	}
	n.Subscriptions = pipeline.Found(all)
	return n, nil
}

// retire leaves in place whatever has gained a user since the survey.
func (r *run) retire(ctx context.Context, s pipeline.Retire) error {
	now, err := r.live.neighbours(ctx, s.Parts)
	if err != nil {
		return err
	}
	plan := s.Given(now)
	for _, warning := range plan.Warnings {
		r.warn(warning)
	}
	err = plan.Stages.Run(ctx, r.step)
	if failure, ok := errors.AsType[*steps.Failure](err); ok {
		return failure.Cause
	}
	return err
}

// rollBack removes what a failed create made, and says how that went.
func (e *Engine) rollBack(ctx context.Context, r pipeline.Removal, failed *run, before pipeline.Observed) string {
	made, confirmed := failed.created()
	confirmed = slices.DeleteFunc(confirmed, func(name pipeline.Ref) bool { return !r.Spec.Manages(name) }) // no survey shows a snapshot
	var o pipeline.Observed
	var neighbours pipeline.Neighbours
	hidden := errors.New("a new part does not show yet")
	err := gcp.Await(ctx, e.client.Patience().Visible, func(err error) bool { return errors.Is(err, hidden) }, func() (err error) {
		o, neighbours, err = e.surveyRemoval(ctx, r.Spec)
		if err == nil && slices.ContainsFunc(confirmed, func(part pipeline.Ref) bool { return !o.Has(part) }) {
			return hidden
		}
		return err
	})
	const next = "No state was saved. The next apply knows its own parts by their labels, and finishes."
	if err != nil && !errors.Is(err, hidden) {
		return fmt.Sprintf("What this apply made could not be removed: %v\n\nIt may have left:%s\n\n%s", err, bullets(made), next)
	}
	plan, undo := pipeline.Rollback(r, made, before, o, neighbours), e.newRun(r.Spec, false)
	err = undo.plan(ctx, plan)
	left := slices.DeleteFunc(made, func(part pipeline.Ref) bool {
		labels, exists := o.Labels(part)
		if !exists {
			return !slices.Contains(confirmed, part)
		}
		return !labels.OwnedBy(r.Spec.Subscription) || undo.hasDeleted(part)
	})
	if err == nil && len(left) == 0 {
		return "Whatever this apply made has been removed again, and no state was saved."
	}
	why := cmp.Or(strings.Join(append(plan.Warnings, undo.warnings...), "\n"), "it does not show in reads yet.")
	if err != nil {
		why = err.Error()
	}
	return fmt.Sprintf("Not all that this apply made could be removed: %s\n\nLeft over:%s\n\n%s", why, bullets(left), next)
}

func bullets[T fmt.Stringer](items []T) string {
	var list strings.Builder
	for _, item := range items {
		list.WriteString("\n  - " + item.String())
	}
	return list.String()
}
