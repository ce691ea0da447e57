package replay

import (
	"context"
	"slices"
	"sync"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// origin tells the source's dead letters from the others in one queue. It asks the service only if a message needs it.
type origin struct {
	source    pipeline.Ref
	number    func() (string, error) // of the source's project; empty if we may not look it up
	exclusive func() (bool, error)   // whether the queue is the source's alone
}

func (o *Operator) origin(ctx context.Context, c chain, queue pipeline.Subscription) origin {
	return origin{
		source:    o.source,
		number:    sync.OnceValues(func() (string, error) { return o.projectNumber(ctx) }),
		exclusive: sync.OnceValues(func() (bool, error) { return o.exclusive(ctx, c, queue) }),
	}
}

// projectNumber is empty if we may not look it up.
func (o *Operator) projectNumber(ctx context.Context) (string, error) {
	number, err := o.client.ProjectNumber(ctx, o.source.Project)
	if gcp.Lasting(err) {
		return "", nil
	}
	return number, err
}

// judge gives the reason why a dead letter is not the source's, or none.
func (g origin) judge(l Letter) (Reason, error) {
	from := l.source()
	switch {
	case from.IsZero():
	case from.ID != g.source.ID:
		return OtherSource, nil
	case from.Project == "" || from.Project == g.source.Project:
		return "", nil
	case !pipeline.IsProjectNumber(from.Project):
		return OtherSource, nil
	default:
		if number, err := g.number(); err != nil || number == from.Project {
			return "", err
		} else if number != "" {
			return OtherSource, nil
		}
	}
	if exclusive, err := g.exclusive(); err != nil || exclusive {
		return "", err
	}
	return UnknownSource, nil
}

// exclusive reports whether the queue belongs to the source and no other subscription is seen to forward to its
// topic. Only then is a message that names no source taken for the source's.
func (o *Operator) exclusive(ctx context.Context, c chain, queue pipeline.Subscription) (bool, error) {
	source, labelled := c.seen.Subscription.Value, queue.Labels.OwnedBy(o.source)
	forwards := source != nil && !queue.Topic.IsZero() && source.ForwardsTo(queue.Topic)
	if !labelled && !forwards && queue.Name != o.defaultQueue() {
		return false, nil
	}
	if queue.Topic.IsZero() {
		return true, nil
	}
	for _, project := range slices.Compact([]string{o.source.Project, queue.Topic.Project}) {
		subs, err := o.client.Subscriptions(ctx, project)
		if gcp.Lasting(err) {
			return labelled, nil
		}
		if err != nil || slices.ContainsFunc(subs, func(sub pipeline.Subscription) bool { return sub.Name != o.source && sub.ForwardsTo(queue.Topic) }) {
			return false, err
		}
	}
	return true, nil
}
