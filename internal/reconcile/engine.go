package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/memo"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// Engine serves the pipelines of one Terraform run.
type Engine struct {
	client  *gcp.Client
	live    *live
	cache   *cache
	sampler *sampler
	// began is no earlier than the start of the apply. Only later samples are proof.
	began time.Time
	// numbers has each project's number, or nothing where the look-up failed.
	numbers memo.Map[string, string]
}

// New makes an engine. What it remembers of its reads, it remembers for as long as it lives.
func New(client *gcp.Client) *Engine {
	return &Engine{client: client, live: &live{Client: client}, cache: newCache(client), sampler: newSampler(client), began: time.Now()}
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
	// Effects is what an apply set out to do, and Handover the replacement that a create finished, if any.
	Effects  pipeline.Effects
	Handover *pipeline.Handover
	// PolicyHidden is set by a refresh that may not read the dead-letter topic's IAM policy.
	PolicyHidden bool
}

func newResult(s pipeline.Spec, o pipeline.Observed) Result {
	r := Result{Spec: s, Findings: pipeline.Findings(s, o, pipeline.View{Declared: true}), PolicyHidden: o.Publisher.Hidden}
	if o.Subscriber.Status == pipeline.GrantSkipped {
		r.Warnings = append(r.Warnings, "The emulator has no IAM, so the service agent's grants are skipped: neither written nor checked.")
	}
	if errors.Is(o.Alerts.Refused, pipeline.ErrUnsupported) && s.Alert != nil {
		r.Warnings = append(r.Warnings, "The emulator has no Cloud Monitoring, so the alert policy is skipped.")
	}
	return r
}

// checkTimeout bounds the look-up of a number that is known already, for networks that reach Pub/Sub alone.
const checkTimeout = 5 * time.Second

// projectNumber prefers the service's word to the Spec's. It is empty, without an error, under an emulator that has
// no projects.
func (e *Engine) projectNumber(ctx context.Context, s pipeline.Spec) (string, error) {
	if s.ProjectNumber != "" {
		number, _ := e.numbers.Once(s.Subscription.Project, func() (string, error) {
			ctx, cancel := context.WithTimeout(ctx, checkTimeout)
			defer cancel()
			number, _ := e.client.ProjectNumber(ctx, s.Subscription.Project)
			return number, nil
		})
		return cmp.Or(number, s.ProjectNumber), nil
	}
	number, err := e.client.ProjectNumber(ctx, s.Subscription.Project)
	if errors.Is(err, gcp.ErrDenied) {
		return "", fmt.Errorf("the service agent's name needs the project's number, which project_number can give without a look-up: %w", err)
	}
	return number, except(err, pipeline.ErrUnsupported)
}

// CheckProjectNumber refuses the number of another project, whose agent forwards nothing here, if it may be looked up.
func (e *Engine) CheckProjectNumber(ctx context.Context, s pipeline.Spec) error {
	if s.ProjectNumber == "" {
		return nil
	}
	number, err := e.projectNumber(ctx, s)
	if err == nil && number != s.ProjectNumber {
		return pipeline.Refuse("The number of project %s is %s, so project_number = %q is wrong, and no dead letter would be forwarded. "+
			"Correct it, or leave it out.", s.Subscription.Project, number, s.ProjectNumber)
	}
	return err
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
