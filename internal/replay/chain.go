package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/reconcile"
)

// chain is what is left of a pipeline. Any part may be missing, the source subscription too.
type chain struct {
	spec pipeline.Spec
	seen pipeline.Observed
	// former has the default name of the dead-letter subscription, and no longer gets the source's dead letters.
	// It may hold those from before the policy was lifted or moved, or its topic deleted.
	former *pipeline.Subscription
}

// locate finds the chain. Grants are judged only if the scope asks for them.
func (o *Operator) locate(ctx context.Context, projectNumber string, scope reconcile.Scope) (chain, error) {
	spec, seen, err := reconcile.Discover(ctx, o.client, o.source, projectNumber, scope)
	c, missing := chain{spec: spec, seen: seen}, error(nil)
	if errors.Is(err, gcp.ErrNotFound) {
		c.spec, missing = pipeline.Defaults(o.source, pipeline.Ref{}), err
		c.spec.Manage = pipeline.Manage{Subscription: true}
		c.seen, err = reconcile.Observe(ctx, o.client, c.spec, reconcile.Scope{Holdings: true})
	}
	if err != nil {
		return c, err
	}
	if !o.named.IsZero() {
		named, err := o.client.Subscription(ctx, o.named)
		if errors.Is(err, gcp.ErrNotFound) {
			err = fmt.Errorf("the dead-letter subscription %s does not exist: check its name and project", o.named)
		}
		c.spec.DeadLetterSubscription, c.seen.DeadLetterSubscription = o.named, pipeline.Found(named)
		return c, err
	}
	if c.former, err = o.findFormer(ctx, c); err != nil {
		return c, err
	}
	if missing != nil && len(c.queues()) == 0 {
		return c, fmt.Errorf("%w. If it was deleted, name what holds its dead letters with --dead-letter-subscription", missing)
	}
	return c, nil
}

// defaultQueue is the dead-letter subscription of a pipeline that names neither it nor its topic.
func (o *Operator) defaultQueue() pipeline.Ref {
	return pipeline.DefaultDeadLetterSubscription(o.source, pipeline.DefaultDeadLetterTopic(o.source))
}

func (o *Operator) findFormer(ctx context.Context, c chain) (*pipeline.Subscription, error) {
	name := o.defaultQueue()
	if name == c.spec.DeadLetterSubscription {
		return nil, nil
	}
	sub, err := o.client.Subscription(ctx, name)
	switch {
	case gcp.Lasting(err), errors.Is(err, gcp.ErrInvalid): // the name may be too long to exist
		return nil, nil
	case err != nil:
		return nil, err
	case sub.Reads(c.spec.DeadLetterTopic), sub.Labels.Foreign(o.source):
		return nil, nil // it has copies of what the chosen one has, or is not ours
	}
	return &sub, nil
}

// queues lists the subscriptions that may hold the source's dead letters. The one with the default name is first,
// since that is the one meant by a command that pipeline.Command wrote without naming any.
func (c chain) queues() []pipeline.Subscription {
	var queues []pipeline.Subscription
	for _, sub := range []*pipeline.Subscription{c.former, c.seen.DeadLetterSubscription.Value} {
		if sub != nil {
			queues = append(queues, *sub)
		}
	}
	return queues
}

// readable returns those of the queues that can be pulled from, or says why there is none.
func (o *Operator) readable(c chain) ([]pipeline.Subscription, error) {
	queues := c.queues()
	if len(queues) == 0 {
		return nil, o.noQueue(c)
	}
	if holding := c.seen.DeadLetterHolding.Value; holding != nil && o.named.IsZero() {
		o.warn("%s", o.heldElsewhere(c, holding.Name))
	}
	var refusals []error
	queues = slices.DeleteFunc(queues, func(queue pipeline.Subscription) bool {
		err := o.checkQueue(c, queue)
		refusals = append(refusals, err)
		return err != nil
	})
	err := errors.Join(refusals...)
	if len(queues) == 0 {
		return nil, err
	}
	if err != nil {
		o.warn("%v.", err)
	}
	return queues, nil
}

// heldElsewhere points to a holding subscription. It is read only when named, since it may have copies of what
// the dead-letter subscription has.
func (o *Operator) heldElsewhere(c chain, holding pipeline.Ref) string {
	return fmt.Sprintf("a rebuild of %s is unfinished, and new dead letters are kept in its holding subscription. "+
		"Apply the pipeline to finish it, or reach them with --dead-letter-subscription %s", o.name(c.spec.DeadLetterSubscription), o.name(holding))
}

func (o *Operator) noQueue(c chain) error {
	const flag = "--dead-letter-subscription"
	if holding := c.seen.DeadLetterHolding.Value; holding != nil {
		return errors.New(o.heldElsewhere(c, holding.Name))
	}
	if refused := c.seen.DeadLetterSubscription.Refused; refused != nil {
		return fmt.Errorf("the dead-letter subscription of %s could not be read; if you know its name, give it with %s: %w", o.source, flag, refused)
	}
	if source := c.seen.Subscription.Value; source != nil && source.DeadLetter == nil {
		return fmt.Errorf("%s has no dead-letter policy. Name the subscription that consumers read, not its dead-letter subscription; "+
			"if the policy was removed, name what holds the dead letters with %s", o.source, flag)
	}
	return fmt.Errorf("no subscription keeps the dead letters of %s: `deadletter status` shows the repair. "+
		"If one kept them earlier, name it with %s", o.source, flag)
}

func (o *Operator) checkQueue(c chain, queue pipeline.Subscription) error {
	const other = "or name a pull subscription of the dead-letter topic with --dead-letter-subscription"
	switch source := c.seen.Subscription.Value; {
	case queue.Delivery.Push != nil:
		return fmt.Errorf("%s is a push subscription, and nothing can pull from one. Make it a pull subscription "+
			"(in a pipeline, remove dead_letter_push_config), %s", queue.Name, other)
	case queue.Delivery.Exports():
		return fmt.Errorf("%s exports its messages, and nothing can pull from it. Read them at its destination, %s", queue.Name, other)
	case queue.Detached:
		return fmt.Errorf("%s was detached from its topic, which dropped its messages. Make it anew, %s", queue.Name, other)
	case queue.Name == c.spec.HoldingSubscription():
		return fmt.Errorf("%s holds the live messages of an unfinished rebuild, not dead letters. Apply the pipeline again to finish it", queue.Name)
	case source != nil && queue.Reads(source.Topic):
		return fmt.Errorf("%s reads the same topic as %s, so it holds live messages and not dead letters. Leave it out, %s", queue.Name, o.name(o.source), other)
	}
	return nil
}
