package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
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
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		o, err = observeSettled(ctx, e.live, s, Scope{})
		return err
	})
	var subscribers, deadLetterSubscribers pipeline.Seen[[]pipeline.Ref]
	var publishers pipeline.Seen[pipeline.Policy]
	if s.Manage.Topic {
		fetch(ctx, g, &subscribers, s.Topic, true, e.client.TopicSubscriptions)
	}
	if s.Manage.DeadLetterTopic {
		fetch(ctx, g, &deadLetterSubscribers, s.DeadLetterTopic, true, e.client.TopicSubscriptions)
	}
	fetch(ctx, g, &publishers, s.DeadLetterTopic, true, e.client.Policy)
	projects := []string{s.Subscription.Project}
	for _, part := range s.Parts() {
		if !slices.Contains(projects, part.Project) {
			projects = append(projects, part.Project)
		}
	}
	listings := make([]pipeline.Seen[[]pipeline.Subscription], len(projects))
	for i, project := range projects {
		fetch(ctx, g, &listings[i], pipeline.ProjectRef(project), true, func(ctx context.Context, _ pipeline.Ref) ([]pipeline.Subscription, error) {
			return e.live.Subscriptions(ctx, project)
		})
	}
	if err := g.Wait(); err != nil {
		return o, n, err
	}

	n.Subscribers = map[pipeline.Ref]pipeline.Seen[[]pipeline.Ref]{s.Topic: subscribers, s.DeadLetterTopic: deadLetterSubscribers}
	if publishers.Value != nil && s.ProjectNumber != "" {
		n.Publishers = *publishers.Value
	}
	var all []pipeline.Subscription
	for _, listing := range listings {
		if listing.Refused != nil {
			n.Subscriptions.Refused = listing.Refused
			return o, n, nil
		} else if listing.Value != nil {
			all = append(all, *listing.Value...)
		}
	}
	n.Subscriptions = pipeline.Found(all)
	return o, n, nil
}

// rollBack removes what a failed create made, and says how that went.
func (e *Engine) rollBack(ctx context.Context, r pipeline.Removal, failed *run, before pipeline.Observed) string {
	made, confirmed := failed.created()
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
		return !exists || !labels.OwnedBy(r.Spec.Subscription) || slices.Contains(undo.deleted, part)
	})
	if err == nil && len(left) == 0 {
		return "Whatever this apply made has been removed again, and no state was saved."
	}
	why := strings.Join(plan.Warnings, "\n")
	if err != nil {
		why = err.Error()
	}
	return fmt.Sprintf("Not all that this apply made could be removed: %s\n\nLeft over:%s\n\n%s", why, bullets(left), next)
}

func bullets(names []pipeline.Ref) string {
	var list strings.Builder
	for _, name := range names {
		list.WriteString("\n  - " + name.String())
	}
	return list.String()
}
