package replay

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/reconcile"
)

// DefaultMaxReplays is how often a message is replayed unless the user allows more.
const DefaultMaxReplays = 3

// Options are those of a replay.
type Options struct {
	Selector
	MaxReplays  int
	Rate        float64 // messages a second; zero is no limit
	DryRun      bool
	AllowFanout bool
}

// Replay publishes the selected dead letters to the source's topic, and acknowledges each once its copy is known to
// have reached the source. The Result is nil if the replay did not start.
func (o *Operator) Replay(ctx context.Context, opts Options) (*Result, error) {
	if opts.Rate < 0 || math.IsNaN(opts.Rate) {
		return nil, fmt.Errorf("the rate is %v: give a number of messages a second, such as 50 or 0.5", opts.Rate)
	}
	c, queues, err := o.open(ctx, opts.Selector)
	if err != nil {
		return nil, err
	}
	to, err := o.destination(ctx, c, opts.AllowFanout)
	if err != nil {
		return nil, err
	}
	p := &publisher{client: o.client, to: to, run: mark(), maxReplays: opts.MaxReplays, slots: make(chan struct{}, publishesAtOnce)}
	j := job{
		Selector: opts.Selector, verb: "moved", rate: opts.Rate, removes: true, dryRun: opts.DryRun,
		screen: p.screen, handle: p.publish, confirm: func(ctx context.Context) error { return o.stillReached(ctx, to) },
	}
	if opts.DryRun {
		j.verb, j.rate = "would move", 0
	}
	o.say("Reading %s, for the topic %s.", o.names(queues), o.name(to.Topic))
	result, err := o.do(ctx, c, queues, j)
	return &result, err
}

// open finds the queues that a job can read.
func (o *Operator) open(ctx context.Context, selector Selector) (chain, []pipeline.Subscription, error) {
	if err := selector.check(); err != nil {
		return chain{}, nil, err
	}
	c, err := o.locate(ctx, "", reconcile.Scope{})
	if err != nil {
		return c, nil, err
	}
	queues, err := o.readable(c)
	return c, queues, err
}

func (o *Operator) names(queues []pipeline.Subscription) string {
	names := o.name(queues[0].Name)
	for _, queue := range queues[1:] {
		names += " and " + o.name(queue.Name)
	}
	return names
}

// mark is a value that no other run has.
func mark() string { return rand.Text()[:16] }

func (p *publisher) screen(l Letter) (Reason, error) {
	switch {
	case l.Attributes[runAttribute] == p.run:
		return DiedAgain, nil
	case l.Attributes[probeAttribute] != "":
		return LeftByProbe, nil
	case l.Replays() >= p.maxReplays:
		return MaxReplays, nil
	}
	return "", p.to.accepts(l.copyFor(p.to.Name, p.run))
}

// accepts says why a message that has our attributes would not reach the subscription, if that can be told.
func (d destination) accepts(m gcp.Message) error {
	if n := len(m.Attributes); n > gcp.MaxAttributes {
		return fmt.Errorf("it has no room for our attributes: with them it has %d, and a message may have %d", n, gcp.MaxAttributes)
	}
	if !d.passes(m.Attributes) {
		return errors.New("it does not pass the subscription's filter, and would be dropped: " + d.Filter)
	}
	return nil
}
