package replay

import (
	"context"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// PurgeOptions are those of a purge.
type PurgeOptions struct {
	Selector
	DryRun bool
	// Approve, if set, is asked before anything is pulled. Its error ends the purge. The backlog may be nil.
	Approve func(queue pipeline.Ref, backlog *gcp.Backlog) error
}

// Purge discards the selected dead letters of one queue. The Result is nil if it did not start.
func (o *Operator) Purge(ctx context.Context, opts PurgeOptions) (*Result, error) {
	c, queues, err := o.open(ctx, opts.Selector)
	if err != nil {
		return nil, err
	}
	// A refusal that sends the user here means one queue, and what is discarded does not come back.
	queue := queues[0]
	for _, other := range queues[1:] {
		o.warn("%s is left alone, although dead letters now go there. To purge it: %s", o.name(other.Name), pipeline.Command("purge", o.source, other.Name))
	}
	j := job{Selector: opts.Selector, verb: "purged", removes: true, dryRun: opts.DryRun}
	if opts.DryRun {
		j.verb = "would purge"
	} else if opts.Approve != nil {
		if err := opts.Approve(queue.Name, o.backlog(ctx, queue.Name)); err != nil {
			return nil, err
		}
	}
	o.say("Reading %s.", o.name(queue.Name))
	result, err := o.do(ctx, c, queues[:1], j)
	return &result, err
}
