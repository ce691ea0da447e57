// Package fleet looks at whole projects: it audits them, and writes the configuration that adopts their
// subscriptions as pipelines or hands them back. It never writes to the cloud.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/memo"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

const (
	readsAtOnce = 32
	// maxFaults reads may fail, retries and all, before the service is taken to be down.
	maxFaults = 20
)

// survey answers reads from the listings of some projects. What is not in those it reads directly, once.
type survey struct {
	client *gcp.Client

	// These do not change once the projects are listed.
	projects      map[string]*project
	listed        []*pipeline.Subscription // by name
	subscriptions map[pipeline.Ref]*pipeline.Subscription
	subscribers   map[pipeline.Ref][]*pipeline.Subscription // by topic
	forwarders    map[pipeline.Ref]int                      // by dead-letter topic

	otherTopics        memo.Map[pipeline.Ref, pipeline.Topic]
	otherSubscriptions memo.Map[pipeline.Ref, pipeline.Subscription]
	policies           memo.Map[pipeline.Ref, pipeline.Policy]
	readers            memo.Map[pipeline.Ref, *readers]
	alerts             memo.Map[string, *alerts]
	faults             atomic.Int64
}

type project struct {
	id     string
	topics map[pipeline.Ref]pipeline.Topic // nil if they may not be listed
}

func newSurvey(client *gcp.Client) *survey {
	s := &survey{
		client: client, projects: map[string]*project{}, subscriptions: map[pipeline.Ref]*pipeline.Subscription{},
		subscribers: map[pipeline.Ref][]*pipeline.Subscription{}, forwarders: map[pipeline.Ref]int{},
	}
	s.otherTopics.Keep, s.otherSubscriptions.Keep, s.policies.Keep = gcp.Lasting, gcp.Lasting, gcp.Lasting
	s.readers.Keep, s.alerts.Keep = gcp.Lasting, gcp.Lasting
	return s
}

// resolveProjects turns projects as a user named them into ids, each once. None means the client's default.
func resolveProjects(ctx context.Context, client *gcp.Client, names []string) ([]string, error) {
	if len(names) == 0 {
		if names = []string{client.Project()}; client.Project() == "" {
			return nil, errors.New("no project is given: name one, or set GOOGLE_PROJECT")
		}
	}
	ids := make([]string, len(names))
	for i, name := range names {
		project, err := pipeline.ParseProject(name)
		if err == nil {
			ids[i], err = client.ProjectID(ctx, project)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// list takes in the projects, and returns for each the reason why it could not be listed, or nil.
func (s *survey) list(ctx context.Context, ids []string) []error {
	projects, subscriptions, failures := make([]*project, len(ids)), make([][]pipeline.Subscription, len(ids)), make([]error, len(ids))
	var g errgroup.Group
	g.SetLimit(readsAtOnce)
	for i, id := range ids {
		g.Go(func() error {
			projects[i], subscriptions[i], failures[i] = listProject(ctx, s.client, id)
			return nil
		})
	}
	_ = g.Wait() // the errors are in failures
	for i, p := range projects {
		if failures[i] == nil {
			s.add(p, subscriptions[i])
		}
	}
	slices.SortFunc(s.listed, func(a, b *pipeline.Subscription) int { return pipeline.CompareRefs(a.Name, b.Name) })
	return failures
}

// listProject lists the topics last, so that one made along with its subscription is not taken for missing.
func listProject(ctx context.Context, client *gcp.Client, id string) (*project, []pipeline.Subscription, error) {
	subscriptions, err := client.Subscriptions(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	p := &project{id: id}
	topics, err := client.Topics(ctx, id)
	if gcp.Lasting(err) {
		return p, subscriptions, nil
	}
	p.topics = make(map[pipeline.Ref]pipeline.Topic, len(topics))
	for _, topic := range topics {
		p.topics[topic.Name] = topic
	}
	return p, subscriptions, err
}

func (s *survey) add(p *project, subscriptions []pipeline.Subscription) {
	s.projects[p.id] = p
	for i := range subscriptions {
		sub := &subscriptions[i]
		s.listed, s.subscriptions[sub.Name] = append(s.listed, sub), sub
		if sub.Reads(sub.Topic) {
			s.subscribers[sub.Topic] = append(s.subscribers[sub.Topic], sub)
		}
		// A topic does not become a dead-letter topic by a subscription that forwards to its own source.
		if policy := sub.DeadLetter; policy != nil && !policy.Topic.IsZero() && policy.Topic != sub.Topic {
			s.forwarders[policy.Topic]++
		}
	}
}

// unreadError is a read that kept failing. It passes for a refusal, so that the object is unread and the rest goes on.
type unreadError struct{ error }

func (unreadError) Is(target error) bool { return target == gcp.ErrDenied }

// tolerate lets the failure of one read be an answer, until so many have failed that the service is at fault.
func (s *survey) tolerate(ctx context.Context, err error) error {
	switch {
	case err == nil || gcp.Lasting(err) || ctx.Err() != nil:
		return err
	case s.faults.Add(1) > maxFaults:
		return fmt.Errorf("more than %d reads have failed, so try again later; the last one: %w", maxFaults, err)
	}
	return unreadError{err}
}

func once[T any](ctx context.Context, s *survey, answers *memo.Map[pipeline.Ref, T], name pipeline.Ref,
	read func(context.Context, pipeline.Ref) (T, error),
) (T, error) {
	return answers.Once(name, func() (T, error) {
		value, err := read(ctx, name)
		return value, s.tolerate(ctx, err)
	})
}

// lacks reports whether a listing shows that the topic does not exist.
func (s *survey) lacks(topic pipeline.Ref) bool {
	p := s.projects[topic.Project]
	if p == nil || p.topics == nil || topic.Kind != pipeline.KindTopic {
		return false
	}
	_, exists := p.topics[topic]
	return !exists
}

func (s *survey) Topic(ctx context.Context, name pipeline.Ref) (pipeline.Topic, error) {
	if s.lacks(name) {
		return pipeline.Topic{}, gcp.ErrNotFound
	}
	if topic, ok := cmp.Or(s.projects[name.Project], &project{}).topics[name]; ok {
		return topic, nil
	}
	return once(ctx, s, &s.otherTopics, name, s.client.Topic)
}

func (s *survey) Subscription(ctx context.Context, name pipeline.Ref) (pipeline.Subscription, error) {
	if sub := s.subscriptions[name]; sub != nil {
		return *sub, nil
	}
	if s.projects[name.Project] != nil {
		return pipeline.Subscription{}, gcp.ErrNotFound
	}
	return once(ctx, s, &s.otherSubscriptions, name, s.client.Subscription)
}

func (s *survey) Policy(ctx context.Context, on pipeline.Ref) (pipeline.Policy, error) {
	if s.lacks(on) {
		return nil, gcp.ErrNotFound
	}
	return once(ctx, s, &s.policies, on, s.client.Policy)
}
