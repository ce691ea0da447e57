package replay

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

const (
	readsAtOnce = 16
	// namesShown bounds a refusal on a topic with thousands of subscriptions.
	namesShown = 20
)

// changedKeys finds, in a filter, the attributes that a replay removes or sets.
var changedKeys = regexp.MustCompile(`(?i)goog|` + forwardPrefix + `|` + countAttribute + `|` + runAttribute + `|` + pipeline.ReplayTargetAttribute)

// destination is a source subscription that a publish to its topic is known to reach.
type destination struct {
	pipeline.Subscription
	passes pipeline.Filter
}

// destination refuses to publish where the source would not receive it, or where others would without leave.
func (o *Operator) destination(ctx context.Context, c chain, allowFanout bool) (destination, error) {
	if err := o.unreachable(c); err != nil {
		return destination{}, err
	}
	source := *c.seen.Subscription.Value
	passes, err := pipeline.ParseFilter(source.Filter)
	if err != nil {
		if own, _ := source.SplitFilter(); changedKeys.MatchString(own) {
			return destination{}, fmt.Errorf("the filter of %s names attributes that we remove or set, and it could not be read, "+
				"so it might drop what we publish: %w", o.source, err)
		}
		o.warn("the filter of %s could not be read (%v). What does not pass it is dropped.", o.name(o.source), err)
		passes = pipeline.PassAll
	}
	if holding := c.seen.Holding.Value; holding != nil {
		o.warn("a rebuild of %s is unfinished. %s keeps a copy of what is published now, so the apply that finishes it delivers that again.",
			o.name(o.source), o.name(holding.Name))
	}
	return destination{source, passes}, o.checkFanout(ctx, source.Topic, allowFanout)
}

func (o *Operator) unreachable(c chain) error {
	var cause string
	switch source := c.seen.Subscription.Value; {
	case source == nil && c.seen.Holding.Value != nil:
		cause = "is in the middle of a rebuild"
	case source == nil:
		cause = "does not exist"
	case source.Detached:
		cause = "was detached from its topic"
	case source.Topic.IsZero(), c.seen.Topic.Absent():
		cause = "reads a topic that was deleted"
	default:
		return nil
	}
	return fmt.Errorf("%s %s, so nothing that is published would reach it. Repair it first, by applying its pipeline. "+
		"Its dead letters stay, and `deadletter peek --format json` saves a copy of them", o.source, cause)
}

// stillReached is asked between a publish and its acknowledgement. A confirmed publish alone proves little: a topic
// takes messages with no subscription, and for some seconds after its own deletion.
func (o *Operator) stillReached(ctx context.Context, d destination) error {
	now, err := o.client.Subscription(ctx, o.source)
	switch {
	case errors.Is(err, gcp.ErrNotFound):
		return fmt.Errorf("%s was deleted during the replay", o.source)
	case err != nil:
		return err
	case !now.Reads(d.Topic) || now.Filter != d.Filter:
		return fmt.Errorf("%s lost its topic or was made anew during the replay: see `deadletter status`", o.source)
	}
	return nil
}

func (o *Operator) checkFanout(ctx context.Context, topic pipeline.Ref, allowed bool) error {
	const leave = "pass --allow-fanout (in an action, allow_fanout = true)"
	others, err := o.otherReceivers(ctx, topic)
	switch {
	case err != nil && allowed && gcp.Lasting(err):
		return nil
	case err != nil && gcp.Lasting(err):
		return fmt.Errorf("the other subscriptions of %s would receive what we publish, and they could not be listed. To publish anyway, %s: %w", topic, leave, err)
	case err != nil || len(others) == 0:
		return err
	}
	list := strings.Join(others[:min(len(others), namesShown)], ", ")
	if len(others) > namesShown {
		list += fmt.Sprintf(" and %d more", len(others)-namesShown)
	}
	if allowed {
		o.warn("what is published also goes to %s.", list)
		return nil
	}
	return fmt.Errorf("nothing was published, because other subscriptions of %s would receive it too: %s. "+
		"Give their pipelines isolate_replays = true or, if their consumers can take it, %s", topic, list, leave)
}

// otherReceivers names the topic's subscriptions that do not ignore what is meant for the source. One that may not be
// read counts as a receiver.
func (o *Operator) otherReceivers(ctx context.Context, topic pipeline.Ref) ([]string, error) {
	refs, err := o.client.TopicSubscriptions(ctx, topic)
	if err != nil {
		return nil, err
	}
	refs = slices.DeleteFunc(refs, func(ref pipeline.Ref) bool { return ref == o.source })
	slices.SortFunc(refs, pipeline.CompareRefs)
	names := make([]string, len(refs))
	var g errgroup.Group
	g.SetLimit(readsAtOnce)
	for i, ref := range refs {
		g.Go(func() error {
			sub, err := o.client.Subscription(ctx, ref)
			if err != nil && !gcp.Lasting(err) {
				return err
			}
			// What carries the source's label on this topic belongs to a rebuild, and has no consumer.
			if _, isolated := sub.SplitFilter(); !isolated && !sub.Detached && !sub.Labels.OwnedBy(o.source) {
				names[i] = o.name(ref)
			}
			return nil
		})
	}
	err = g.Wait()
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}
