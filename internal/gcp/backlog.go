package gcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/api/monitoring/v3"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// sampleSpan reaches back over the metric's lag and its gaps, each of which can be minutes.
const sampleSpan = 15 * time.Minute

// Backlog is the latest sample of a subscription's unacknowledged messages.
type Backlog struct {
	Messages int64
	Sampled  time.Time // zero if there is no sample, as for a new subscription
}

// Backlog reads the metric, which lags by about two minutes.
func (c *Client) Backlog(ctx context.Context, subscription pipeline.Ref) (Backlog, error) {
	project, now := pipeline.ProjectRef(subscription.Project).String(), time.Now().UTC()
	o := op{method: "ListTimeSeries", object: subscription.String(), permission: "monitoring.timeSeries.list"}
	series, err := pages(func(token string) ([]*monitoring.TimeSeries, string, error) {
		reply, err := call(ctx, c, c.monitoring, o, func(ctx context.Context, s *monitoring.Service) (*monitoring.ListTimeSeriesResponse, error) {
			list := s.Projects.TimeSeries.List(project).Filter(pipeline.MetricFilter("num_undelivered_messages", subscription)).
				IntervalStartTime(now.Add(-sampleSpan).Format(time.RFC3339)).IntervalEndTime(now.Add(time.Minute).Format(time.RFC3339))
			if token != "" {
				list.PageToken(token)
			}
			return list.Context(ctx).Do()
		})
		if err != nil {
			return nil, "", err
		}
		if len(reply.ExecutionErrors) > 0 || len(reply.Unreachable) > 0 {
			return nil, "", fmt.Errorf("the backlog metric of %s is incomplete, as Cloud Monitoring could not query all of it: try again", subscription)
		}
		return reply.TimeSeries, reply.NextPageToken, nil
	})
	var latest Backlog
	for _, s := range series {
		for _, point := range s.Points {
			if point.Interval == nil || point.Value == nil || point.Value.Int64Value == nil {
				continue
			}
			if at, err := time.Parse(time.RFC3339Nano, point.Interval.EndTime); err == nil && at.After(latest.Sampled) {
				latest = Backlog{Messages: *point.Value.Int64Value, Sampled: at}
			}
		}
	}
	return latest, err
}

// heldPulls bounds the pulls that come back empty before their time.
const heldPulls = 3

// HasWaiting pulls for a moment and reports whether a message came. That message is handed back at once, which
// counts as a delivery attempt. A pull can miss, so false is no proof. ErrPrecondition means that nothing may pull.
func (c *Client) HasWaiting(ctx context.Context, subscription pipeline.Ref) (bool, error) {
	o := op{method: "Pull", object: subscription.String(), permission: "pubsub.subscriptions.consume", route: "subscription", data: true}
	pull := func(ctx context.Context, immediately bool) (*pubsubpb.PullResponse, error) {
		return call(ctx, c, c.pubsub, o, func(ctx context.Context, s pubsub) (*pubsubpb.PullResponse, error) {
			return s.Pull(ctx, &pubsubpb.PullRequest{Subscription: subscription.String(), MaxMessages: 1, ReturnImmediately: immediately}) //nolint:staticcheck // See below.
		})
	}
	// An empty pull is held open, and so looks like a service that hangs. One that must be answered comes first.
	reply, err := pull(ctx, true)
	window, cancel := context.WithTimeout(ctx, c.Patience().Pull)
	defer cancel()
	for i := 0; i < heldPulls && err == nil && len(reply.GetReceivedMessages()) == 0; i++ {
		if reply, err = pull(window, false); !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			continue
		}
		// A window spent on errors has shown nothing.
		if cut, ok := errors.AsType[*cutShort](err); ok {
			return false, cut.last
		}
		return false, nil
	}
	if err != nil || len(reply.GetReceivedMessages()) == 0 {
		return false, err
	}
	o.method = "ModifyAckDeadline"
	// Should this fail, the message comes back when its deadline lapses.
	_ = do(ctx, c, c.pubsub, o, func(ctx context.Context, s pubsub) (*emptypb.Empty, error) {
		return s.ModifyAckDeadline(ctx, &pubsubpb.ModifyAckDeadlineRequest{
			Subscription: subscription.String(), AckIds: []string{reply.GetReceivedMessages()[0].GetAckId()},
		})
	})
	return true, nil
}
