package reconcile

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/memo"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// Refresh reads a pipeline and writes nothing. In a large refresh it takes topics and subscriptions from listings,
// but only to confirm that nothing has changed: whatever differs is read again, directly.
func (e *Engine) Refresh(ctx context.Context, s pipeline.Spec) (Result, error) {
	number, err := e.projectNumber(ctx, s)
	if err != nil && !gcp.Lasting(err) {
		return Result{}, err
	}
	s.ProjectNumber = number

	scope, from := Scope{Grants: true}, e.cache.listed(s, holdingsOf(s))
	o, err := Observe(ctx, from, s, scope)
	if err != nil {
		return Result{}, err
	}
	result := newResult(s, o)
	if !unchanged(s, o, result.Findings) && (from.listed.Load() || hasAbsence(o)) {
		if o, err = observeSettled(ctx, e.cache.direct(), s, scope); err != nil {
			return Result{}, err
		}
		result = newResult(s, o)
	}
	result.Spec, result.Gone = s.Refresh(o), s.Gone(o)
	return result, nil
}

// holdingsOf names the pipeline's holding subscriptions, whose absence is the usual state, and so no change.
func holdingsOf(s pipeline.Spec) []pipeline.Ref {
	return []pipeline.Ref{s.HoldingSubscription(), pipeline.HoldingOf(s.DeadLetterSubscription), pipeline.HoldingOf(s.ArchiveSubscription())}
}

func hasAbsence(o pipeline.Observed) bool {
	return o.Subscription.Absent() || o.Topic.Absent() || o.DeadLetterTopic.Absent() || o.DeadLetterSubscription.Absent()
}

func unchanged(s pipeline.Spec, o pipeline.Observed, findings []finding.Finding) bool {
	now := s.Refresh(o)
	if len(s.Labels) == 0 {
		s.Labels, now.Labels = nil, nil
	}
	return reflect.DeepEqual(s, now) && !slices.ContainsFunc(findings, func(f finding.Finding) bool {
		// Grants and alert policies never come from a listing of topics or subscriptions.
		return f.Severity > finding.Advice && !slices.Contains([]finding.Code{
			finding.PublisherGrantMissing, finding.SubscriberGrantMissing, finding.GrantUnverified, finding.AlertMissing, finding.AlertChanged,
		}, f.Code)
	})
}

// directRefreshes is how many pipelines of a project are read object by object before a listing is begun. Each one
// after them pays for one more page, so a few pipelines never list a large project and many list it once.
const directRefreshes = 6

// cache holds what the refreshes of one run have in common. No write is ever based on it.
type cache struct {
	client        *gcp.Client
	policies      memo.Map[pipeline.Ref, pipeline.Policy]
	alerts        memo.Map[string, []pipeline.AlertPolicy]
	topics        memo.Map[pipeline.Ref, pipeline.Topic]
	subscriptions memo.Map[pipeline.Ref, pipeline.Subscription]
	topicLists    memo.Map[string, *listing[pipeline.Topic]]
	subLists      memo.Map[string, *listing[pipeline.Subscription]]
}

func newCache(client *gcp.Client) *cache {
	refused := func(err error) bool { return gcp.Lasting(err) && !errors.Is(err, gcp.ErrNotFound) }
	c := &cache{client: client}
	c.policies.Keep, c.alerts.Keep, c.topics.Keep, c.subscriptions.Keep = refused, refused, refused, refused
	return c
}

// direct asks the service for each topic and subscription. A policy is still read once, however many share it.
type direct struct {
	*gcp.Client
	cache *cache
}

func (c *cache) direct() direct { return direct{Client: c.client, cache: c} }

func (d direct) Policy(ctx context.Context, on pipeline.Ref) (pipeline.Policy, error) {
	return d.cache.policies.Once(on, func() (pipeline.Policy, error) { return d.Client.Policy(ctx, on) })
}

func (d direct) AlertPolicies(ctx context.Context, project string) ([]pipeline.AlertPolicy, error) {
	return d.cache.alerts.Once(project, func() ([]pipeline.AlertPolicy, error) { return d.Client.AlertPolicies(ctx, project) })
}

// cached is the source of one refresh, or of the plan of one create.
type cached struct {
	direct
	// mayLack names the objects for whose absence a complete listing is enough.
	mayLack []pipeline.Ref
	listed  atomic.Bool // whether any answer came from a listing
}

func (c *cache) listed(s pipeline.Spec, mayLack []pipeline.Ref) *cached {
	for _, project := range slices.Compact(slices.Sorted(slices.Values([]string{s.Topic.Project, s.DeadLetterTopic.Project}))) {
		listingOf(&c.topicLists, project).demand.Add(1)
	}
	for _, project := range slices.Compact([]string{s.Subscription.Project, s.DeadLetterSubscription.Project}) {
		listingOf(&c.subLists, project).demand.Add(1)
	}
	return &cached{direct: c.direct(), mayLack: mayLack}
}

func (c *cached) Topic(ctx context.Context, name pipeline.Ref) (pipeline.Topic, error) {
	topic, found, complete := listingOf(&c.cache.topicLists, name.Project).find(ctx, name, c.TopicsPage, func(t pipeline.Topic) pipeline.Ref { return t.Name })
	switch {
	case found:
		c.listed.Store(true)
		return topic, nil
	case complete && slices.Contains(c.mayLack, name):
		c.listed.Store(true)
		return topic, gcp.ErrNotFound
	}
	return c.cache.topics.Once(name, func() (pipeline.Topic, error) { return c.Client.Topic(ctx, name) })
}

func (c *cached) Subscription(ctx context.Context, name pipeline.Ref) (pipeline.Subscription, error) {
	sub, found, complete := listingOf(&c.cache.subLists, name.Project).find(ctx, name, c.SubscriptionsPage, func(s pipeline.Subscription) pipeline.Ref { return s.Name })
	switch {
	case found:
		c.listed.Store(true)
		return sub, nil
	case complete && slices.Contains(c.mayLack, name):
		c.listed.Store(true)
		return sub, gcp.ErrNotFound
	}
	return c.cache.subscriptions.Once(name, func() (pipeline.Subscription, error) { return c.Client.Subscription(ctx, name) })
}

// listing is as much of a project's topics or subscriptions as its refreshes have paid for.
type listing[T any] struct {
	demand atomic.Int64

	mu       sync.Mutex
	items    map[pipeline.Ref]T
	pages    int64
	token    string
	complete bool
	failed   bool
}

func listingOf[T any](lists *memo.Map[string, *listing[T]], project string) *listing[T] {
	l, _ := lists.Once(project, func() (*listing[T], error) { return &listing[T]{items: map[pipeline.Ref]T{}}, nil })
	return l
}

// find looks for an object, reading further pages while they are paid for. A listing that fails is given up:
// an identity that may not list still gets each object by itself.
func (l *listing[T]) find(ctx context.Context, name pipeline.Ref,
	page func(ctx context.Context, project, token string) ([]T, string, error), nameOf func(T) pipeline.Ref,
) (item T, found, complete bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		if item, found = l.items[name]; found || l.complete || l.failed || l.pages >= l.demand.Load()-directRefreshes {
			return item, found, l.complete
		}
		items, next, err := page(ctx, name.Project, l.token)
		if l.failed = err != nil; !l.failed {
			for _, item := range items {
				l.items[nameOf(item)] = item
			}
			l.pages, l.token, l.complete = l.pages+1, next, next == ""
		}
	}
}
