package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/memo"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// Engine serves the pipelines of one Terraform run.
type Engine struct {
	client *gcp.Client
	live   *live
	cache  *cache
}

// New makes an engine. What it remembers of its reads, it remembers for as long as it lives.
func New(client *gcp.Client) *Engine {
	return &Engine{client: client, live: &live{Client: client}, cache: newCache(client)}
}

// live is the service as it is now. Callers that need the same listing at the same moment share it.
type live struct {
	*gcp.Client
	alerts        memo.Map[string, []pipeline.AlertPolicy]
	subscriptions memo.Map[string, []pipeline.Subscription]
}

func (l *live) AlertPolicies(ctx context.Context, project string) ([]pipeline.AlertPolicy, error) {
	return l.alerts.Fresh(project, func() ([]pipeline.AlertPolicy, error) { return l.Client.AlertPolicies(ctx, project) })
}

func (l *live) Subscriptions(ctx context.Context, project string) ([]pipeline.Subscription, error) {
	return l.subscriptions.Fresh(project, func() ([]pipeline.Subscription, error) { return l.Client.Subscriptions(ctx, project) })
}

// Result is a pipeline after a refresh or an apply.
type Result struct {
	Spec     pipeline.Spec
	Findings []finding.Finding
	// Warnings name what was left in place or skipped.
	Warnings []string
	// Gone is set by a refresh that found nothing left.
	Gone bool
	// OwnersRetry is the retry policy that an unmanaged subscription had before a create attached to it.
	OwnersRetry *pipeline.Retry
}

func newResult(s pipeline.Spec, o pipeline.Observed) Result {
	r := Result{Spec: s, Findings: pipeline.Findings(s, o, pipeline.View{Declared: true})}
	if o.Subscriber.Status == pipeline.GrantSkipped {
		r.Warnings = append(r.Warnings, "The emulator has no IAM, so the service agent's grants are skipped: neither written nor checked.")
	}
	if errors.Is(o.Alerts.Refused, pipeline.ErrUnsupported) && s.Alert != nil {
		r.Warnings = append(r.Warnings, "The emulator has no Cloud Monitoring, so the alert policy is skipped.")
	}
	return r
}

// projectNumber is empty, without an error, under an emulator that has no projects.
func (e *Engine) projectNumber(ctx context.Context, s pipeline.Spec) (string, error) {
	if s.ProjectNumber != "" {
		return s.ProjectNumber, nil
	}
	number, err := e.client.ProjectNumber(ctx, s.Subscription.Project)
	if errors.Is(err, gcp.ErrDenied) {
		return "", fmt.Errorf("the service agent's name needs the project's number, which project_number can give without a look-up: %w", err)
	}
	return number, except(err, pipeline.ErrUnsupported)
}

// Observe reads the parts of a pipeline as they are now, for a decision at plan time.
func (e *Engine) Observe(ctx context.Context, s pipeline.Spec) (pipeline.Observed, error) {
	return Observe(ctx, e.live, s, Scope{})
}

// Import finds the pipeline around a subscription. A project that we may not look up leaves the number empty.
func (e *Engine) Import(ctx context.Context, name pipeline.Ref) (pipeline.Spec, error) {
	number, err := e.projectNumber(ctx, pipeline.Spec{Subscription: name})
	if err != nil && !gcp.Lasting(err) {
		return pipeline.Spec{}, err
	}
	spec, _, err := Discover(ctx, e.cache.direct(), name, number, Scope{Alerts: true})
	return spec, err
}

// Apply creates, updates or repairs a pipeline. A create that fails removes what it made, unless it was interrupted.
func (e *Engine) Apply(ctx context.Context, c pipeline.Change) (Result, error) {
	before, former, err := e.survey(ctx, &c)
	if err != nil {
		return Result{}, err
	}
	plan, err := pipeline.Converge(c, before, former)
	if err != nil {
		return Result{}, err
	}
	run := e.newRun(c.Want, c.Prior == nil)
	var ownersRetry *pipeline.Retry
	if c.Prior == nil && !c.Want.Manage.Subscription {
		ownersRetry = &before.Subscription.Value.Retry
	}
	after := before
	if err = run.plan(ctx, plan); err == nil && (len(plan.Stages) > 0 || c.Prior == nil) {
		after, err = e.readBack(ctx, c.Want)
	}
	if err == nil && c.Want.Manage.Subscription {
		err = run.plan(ctx, pipeline.Finish(after))
	}
	if err != nil {
		if members := before.Readers.Living(); len(members) > 0 && run.hasDeleted(c.Want.DeadLetterSubscription) {
			err = fmt.Errorf("%w\n\nOnce %s is back, check that it has the grants that it had:%s", err, c.Want.DeadLetterSubscription, bullets(members))
		}
		if c.Prior == nil && ctx.Err() == nil {
			err = fmt.Errorf("%w\n\n%s", err, e.rollBack(ctx, pipeline.Removal{Spec: c.Want, OwnersRetry: ownersRetry}, run, before))
		}
		return Result{}, err
	}
	result := newResult(c.Want, after)
	result.Warnings, result.OwnersRetry = slices.Concat(plan.Warnings, run.warnings, result.Warnings), ownersRetry
	return result, nil
}

// survey observes all that a change rests on, and fills in what only the service knows of c.Want.
func (e *Engine) survey(ctx context.Context, c *pipeline.Change) (o pipeline.Observed, former pipeline.Former, err error) {
	if c.Want.ProjectNumber, err = e.projectNumber(ctx, c.Want); err != nil {
		return o, former, err
	}
	if !c.Want.Manage.Subscription && c.Want.Topic.IsZero() {
		source, err := e.client.Subscription(ctx, c.Want.Subscription)
		if err != nil && !errors.Is(err, gcp.ErrNotFound) {
			return o, former, err
		}
		c.Want.Topic = source.Topic
	}
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		// A create writes both grants whatever it finds, and so need not look for them first.
		scope := Scope{Grants: c.Prior != nil, Alerts: c.Prior != nil && c.Prior.Alert != nil}
		if o, err = observeSettled(gctx, e.live, c.Want, scope); err != nil {
			return err
		}
		if reader := o.DeadLetterSubscription.Value; reader != nil && c.Want.Manage.DeadLetterSubscription && !reader.Reads(c.Want.DeadLetterTopic) {
			if o.Readers, err = e.client.Policy(gctx, reader.Name); errors.Is(err, pipeline.ErrUnsupported) {
				err = nil
			}
		}
		return err
	})
	if leaving := c.Leaving(); len(leaving.Parts()) > 0 || c.Prior != nil && c.Prior.DeadLetterTopic != c.Want.DeadLetterTopic {
		g.Go(func() (err error) {
			former.Observed, former.Neighbours, err = e.surveyRemoval(gctx, leaving)
			return err
		})
	}
	err = g.Wait()
	return o, former, err
}

// readBack waits until the service shows the pipeline as wanted, and fails on what is still to do after that.
func (e *Engine) readBack(ctx context.Context, want pipeline.Spec) (o pipeline.Observed, err error) {
	behind := errors.New("every step succeeded, but the pipeline does not read back as planned")
	err = gcp.Await(ctx, e.client.Patience().Visible, func(err error) bool { return errors.Is(err, behind) }, func() (err error) {
		if o, err = Observe(ctx, e.live, want, Scope{Grants: true}); err != nil {
			return err
		}
		plan, refusal := pipeline.Converge(pipeline.Change{Prior: &want, Want: want}, o, pipeline.Former{})
		if refusal == nil && len(plan.Stages) == 0 {
			return nil
		}
		drift, _ := finding.Split(pipeline.Findings(want, o, pipeline.View{Declared: true}))
		left := strings.Join(finding.Lines(drift), "\n")
		if left == "" {
			left = "Still to do: " + plan.Stages.String()
		}
		return fmt.Errorf("%w:\n\n%s\n\nSomething else may be changing it. Plan again to see how it stands.", behind, left) //nolint:staticcheck // Shown as a diagnostic.
	})
	return o, err
}
