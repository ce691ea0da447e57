package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// readersAtOnce bounds the reads of a dead-letter topic's subscriptions, of which a shared one may have many.
const readersAtOnce = 16

// Discover finds the pipeline around an existing subscription, broken or not, as an import takes it. The project's
// number may be empty. Grants are judged only if the subscription has a dead-letter policy, and as an audit does:
// what a custom role or an unread policy may hide is unverified. scope.Grants can turn that off.
func Discover(ctx context.Context, from Source, name pipeline.Ref, projectNumber string, scope Scope) (pipeline.Spec, pipeline.Observed, error) {
	source, err := from.Subscription(ctx, name)
	if errors.Is(err, gcp.ErrNotFound) {
		err = NoSuchSubscription(name)
	}
	if err != nil {
		return pipeline.Spec{}, pipeline.Observed{}, err
	}
	outline := pipeline.Outline(source)
	outline.ProjectNumber = projectNumber
	outline.Manage = pipeline.Manage{Subscription: true}
	reader, unlisted := findReader(ctx, from, outline)
	if unlisted != nil && !gcp.Lasting(unlisted) {
		return outline, pipeline.Observed{}, unlisted
	}
	outline.DeadLetterSubscription = reader

	grants := scope.Grants && source.DeadLetter != nil
	scope.Grants = false
	scope.Archive = true
	scope.Holdings = true
	o, err := Observe(ctx, from, outline, scope)
	if err != nil {
		return outline, o, err
	}
	if unlisted != nil && o.DeadLetterSubscription.Absent() {
		o.DeadLetterSubscription.Refused = unlisted // it may have another name
	}
	spec := outline.Infer(o)
	g, gctx := errgroup.WithContext(ctx)
	if grants {
		withoutArchive := spec
		withoutArchive.Archive = pipeline.Ref{}
		judgeGrants(gctx, g, from, withoutArchive, false, &o)
	}
	return spec, o, g.Wait()
}

// NoSuchSubscription is the error for a subscription that a user named and that does not exist.
func NoSuchSubscription(name pipeline.Ref) error {
	return fmt.Errorf("the subscription %s does not exist (%w): check its name and project", name, gcp.ErrNotFound)
}

// findReader names the dead-letter subscription. With an error, it returns the default name.
func findReader(ctx context.Context, from Source, s pipeline.Spec) (pipeline.Ref, error) {
	lookup := func(ctx context.Context, name pipeline.Ref) (*pipeline.Subscription, error) {
		sub, err := from.Subscription(ctx, name)
		seen, err := see(sub, err, false)
		return seen.Value, err
	}
	names, err := from.TopicSubscriptions(ctx, s.DeadLetterTopic)
	if err != nil && !errors.Is(err, gcp.ErrNotFound) {
		return s.DeadLetterSubscription, err
	}
	found := make([]*pipeline.Subscription, len(names))
	var g errgroup.Group
	g.SetLimit(readersAtOnce)
	for i, name := range names {
		g.Go(func() (err error) {
			found[i], err = lookup(ctx, name)
			return err
		})
	}
	err = g.Wait()
	var candidates []pipeline.Subscription
	for _, sub := range found {
		if sub != nil {
			candidates = append(candidates, *sub)
		}
	}
	if name, ok := s.RebuildingReader(candidates); ok {
		return name, nil
	}
	if reader, ok := s.ChooseReader(candidates); ok && (err == nil || gcp.Lasting(err)) {
		return reader.Name, nil
	}
	if err != nil {
		return names[slices.Index(found, nil)], err
	}
	return s.NameReader(func(name pipeline.Ref) (*pipeline.Subscription, error) { return lookup(ctx, name) })
}
