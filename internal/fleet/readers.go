package fleet

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// readers are the subscriptions of a dead-letter topic, indexed so that no pipeline has to look at them all.
type readers struct {
	all     []*pipeline.Subscription
	has     map[pipeline.Ref]bool
	byOwner map[string][]pipeline.Ref // by the value of the owner label
	byID    map[string][]pipeline.Ref // by the id of a subscription that the filter names
	// anyone has the best reader for a pipeline with none of its own, and one that could not be read.
	anyone []pipeline.Ref
	// forward is set if one of them has a dead-letter policy, which makes the topic a pipeline's source too.
	forward bool
}

// readersOf asks the service only where the listings may not tell: a topic can have subscriptions in any project.
func (s *survey) readersOf(ctx context.Context, topic pipeline.Ref) (*readers, error) {
	if s.lacks(topic) {
		return nil, gcp.ErrNotFound
	}
	return s.readers.Once(topic, func() (*readers, error) {
		known := s.subscribers[topic]
		if s.projects[topic.Project] != nil && slices.ContainsFunc(known, func(sub *pipeline.Subscription) bool { return sub.Filter == "" }) {
			return newReaders(topic, known), nil
		}
		names, err := s.client.TopicSubscriptions(ctx, topic)
		if err = s.tolerate(ctx, err); err != nil && (len(known) == 0 || !gcp.Lasting(err)) {
			return nil, err
		}
		others, unread, err := s.readUnlisted(ctx, names)
		r := newReaders(topic, slices.Concat(known, others))
		r.anyone = append(r.anyone, unread[:min(len(unread), 1)]...)
		return r, err
	})
}

// readUnlisted reads those of the subscriptions that are in no listed project, and names the ones that are refused.
func (s *survey) readUnlisted(ctx context.Context, names []pipeline.Ref) (found []*pipeline.Subscription, unread []pipeline.Ref, err error) {
	names = slices.DeleteFunc(names, func(name pipeline.Ref) bool { return s.projects[name.Project] != nil })
	subs, failures := make([]pipeline.Subscription, len(names)), make([]error, len(names))
	var g errgroup.Group
	g.SetLimit(readsAtOnce)
	for i, name := range names {
		g.Go(func() error {
			subs[i], failures[i] = s.Subscription(ctx, name)
			return unlessLasting(failures[i])
		})
	}
	err = g.Wait()
	for i, failure := range failures {
		if failure == nil {
			found = append(found, &subs[i])
		} else if !errors.Is(failure, gcp.ErrNotFound) {
			unread = append(unread, names[i])
		}
	}
	return found, unread, err
}

func newReaders(topic pipeline.Ref, all []*pipeline.Subscription) *readers {
	r := &readers{all: all, has: map[pipeline.Ref]bool{}, byOwner: map[string][]pipeline.Ref{}, byID: map[string][]pipeline.Ref{}}
	candidates := make([]pipeline.Subscription, len(all))
	for i, sub := range all {
		candidates[i], r.has[sub.Name], r.forward = *sub, true, r.forward || sub.DeadLetter != nil
		if owner := sub.Labels[pipeline.OwnerLabel]; owner != "" {
			r.byOwner[owner] = append(r.byOwner[owner], sub.Name)
		}
		for _, id := range sub.KeepsOnly() {
			r.byID[id] = append(r.byID[id], sub.Name)
		}
	}
	if best, ok := (pipeline.Spec{DeadLetterTopic: topic}).ChooseReader(candidates); ok {
		r.anyone = []pipeline.Ref{best.Name}
	}
	return r
}

// lens is the survey as one subscription's discovery sees it. Its listings hold only what can matter to that
// subscription, which keeps a project's audit linear however many share a topic.
type lens struct {
	*survey
	source pipeline.Ref
}

func (l lens) TopicSubscriptions(ctx context.Context, topic pipeline.Ref) ([]pipeline.Ref, error) {
	r, err := l.readersOf(ctx, topic)
	if err != nil {
		return nil, err
	}
	names := slices.Concat(r.byOwner[pipeline.Owner(l.source)], r.byID[l.source.ID], r.anyone)
	if usual := pipeline.DefaultDeadLetterSubscription(l.source, topic); r.has[usual] {
		names = append(names, usual)
	}
	return names, nil
}

func (l lens) AlertPolicies(ctx context.Context, project string) ([]pipeline.AlertPolicy, error) {
	a, err := l.alertsOf(ctx, project)
	if err != nil {
		return nil, err
	}
	return a.byOwner[pipeline.Owner(l.source)], nil
}
