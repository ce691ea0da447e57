// Package replay is what the person on call does with a pipeline: Status, Peek, Replay, Purge and Probe.
//
// The last four are one scan of a dead-letter subscription. It holds every message that it has pulled until it ends,
// so that none comes twice, acknowledges only those that its job has finished with, and hands back the rest.
package replay

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// Target is a pipeline as a user names it.
type Target struct {
	Subscription string
	// DeadLetterSubscription is found from the subscription if it is empty. An id is in the subscription's project.
	DeadLetterSubscription string
	// Project is for a Subscription that is an id. It defaults to the client's.
	Project string
}

// Operator acts on one pipeline.
type Operator struct {
	client *gcp.Client
	source pipeline.Ref
	named  pipeline.Ref // the dead-letter subscription, if the user gave it

	mu     sync.Mutex
	report func(string)
}

// New reads the target's names. report gets progress and warnings, a line at a time; lines never hold a payload.
func New(ctx context.Context, client *gcp.Client, target Target, report func(line string)) (*Operator, error) {
	o := &Operator{client: client, report: report}
	project, err := client.Project(), error(nil)
	if target.Project != "" {
		if project, err = pipeline.ParseProject(target.Project); err != nil {
			return nil, err
		}
	}
	if o.source, err = client.Resolve(ctx, pipeline.KindSubscription, target.Subscription, project); err != nil {
		return nil, err
	}
	if target.DeadLetterSubscription != "" {
		if o.named, err = client.Resolve(ctx, pipeline.KindSubscription, target.DeadLetterSubscription, o.source.Project); err != nil {
			return nil, fmt.Errorf("the dead-letter subscription: %w", err)
		}
	}
	if o.named == o.source {
		return nil, fmt.Errorf("%s cannot be its own dead-letter subscription: name the subscription that consumers read, "+
			"and as its dead-letter subscription one on the dead-letter topic", o.source)
	}
	return o, nil
}

// Subscription is the pipeline's source subscription.
func (o *Operator) Subscription() pipeline.Ref { return o.source }

func (o *Operator) say(format string, args ...any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.report(fmt.Sprintf(format, args...))
}

func (o *Operator) warn(format string, args ...any) { o.say("Warning: "+format, args...) }

// name keeps a line short.
func (o *Operator) name(ref pipeline.Ref) string { return ref.Short(o.source.Project) }

// metricTimeout keeps a slow Monitoring API from holding up work that only takes hints from it.
const metricTimeout = 5 * time.Second

// backlog is the metric's latest sample, or nil if there is none to be had.
func (o *Operator) backlog(ctx context.Context, subscription pipeline.Ref) *gcp.Backlog {
	ctx, cancel := context.WithTimeout(ctx, metricTimeout)
	defer cancel()
	backlog, err := o.client.Backlog(ctx, subscription)
	if err != nil || backlog.Sampled.IsZero() {
		return nil
	}
	return &backlog
}

// linger returns a context that ends some time after its parent, for work that is better finished than broken off.
func linger(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() { stop(); cancel() }
}

// every calls f at an interval until the returned function is called, which waits for a call in progress to end.
func every(ctx context.Context, interval time.Duration, f func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for sleep(ctx, interval) {
			f(ctx)
		}
	})
	return func() { cancel(); running.Wait() }
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
