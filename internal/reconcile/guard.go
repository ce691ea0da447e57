package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// guard refuses if messages are seen to wait in a subscription, or if we cannot look. It asks the backlog metric,
// which sees leased and delayed messages but lags, and then pulls, which sees new ones but can miss.
func (r *run) guard(ctx context.Context, g pipeline.Guard) error {
	name := g.Subscription.Name
	var metricErr error
	unsampled := false
	if !g.Fresh {
		var backlog gcp.Backlog
		backlog, metricErr = r.client.Backlog(ctx, name)
		unsampled = metricErr == nil && backlog.Sampled.IsZero()
		if errors.Is(metricErr, pipeline.ErrUnsupported) {
			r.warn("The emulator has no backlog metric, so that half of the check for waiting messages is skipped.")
			metricErr = nil
		}
		if backlog.Messages > 0 {
			return r.waiting(g, fmt.Sprintf("%d by the backlog metric of %s, which lags by a few minutes",
				backlog.Messages, backlog.Sampled.UTC().Format(time.TimeOnly+" MST")))
		}
	}
	found, pullErr := r.client.HasWaiting(ctx, name)
	switch {
	case found:
		return r.waiting(g, "a pull brought one")
	case errors.Is(pullErr, gcp.ErrNotFound):
		// Gone since it was observed, or too new for a pull to find.
		if _, err := r.client.Subscription(ctx, name); errors.Is(err, gcp.ErrNotFound) {
			return nil
		}
		pullErr = gcp.Await(ctx, r.client.Patience().Visible, func(err error) bool { return errors.Is(err, gcp.ErrNotFound) }, func() (err error) {
			found, err = r.client.HasWaiting(ctx, name)
			return err
		})
		if found {
			return r.waiting(g, "a pull brought one")
		}
	case !g.Subscription.Delivery.Pull() && isAny(pullErr, gcp.ErrPrecondition, gcp.ErrInvalid):
		pullErr = nil // nothing may pull from a push or export subscription
		if unsampled {
			r.warn(fmt.Sprintf("%s could not be checked for waiting messages: it cannot be pulled, and its backlog metric had no sample yet.", name))
		}
	}
	if err := cmp.Or(metricErr, pullErr); err != nil {
		return fmt.Errorf("it is not deleted, because we could not see whether messages wait in it: %w\n\n"+
			"To delete it unchecked, set force_destroy = true and apply", err)
	}
	return nil
}

func (r *run) waiting(g pipeline.Guard, evidence string) error {
	source := r.spec.Subscription
	if g.Fresh {
		return pipeline.Refuse("Messages have arrived in it already (%s).", evidence)
	}
	const force = "To drop them instead, set force_destroy = true and apply; a destroy sees that setting only once it has been applied."
	if g.Subscription.Holding() {
		return pipeline.Refuse("Messages are waiting in it (%s), and it may have the only copy: it stood in for %s during a rebuild that stopped half-way. "+
			"Apply the configuration that began the rebuild, which hands them over.\n\n%s", evidence, source.ID, force)
	}
	if g.DeadLetters {
		from := g.Subscription.Name
		return pipeline.Refuse("Dead letters are waiting in it (%s), and deleting it would lose them. Send them back, or discard them:\n\n  %s\n  %s\n\n%s",
			evidence, pipeline.Command("replay", source, from), pipeline.Command("purge", source, from), force)
	}
	return pipeline.Refuse("Messages are waiting in it (%s), and deleting it would lose them. Stop its publishers and let its consumers empty it. "+
		"What they fail on becomes dead letters, for `deadletter replay` or `deadletter purge`.\n\n%s", evidence, force)
}
