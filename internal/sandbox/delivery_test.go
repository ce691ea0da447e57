package sandbox_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2"
	pb "cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

func TestForwardingNeedsBothGrants(t *testing.T) {
	for _, c := range []struct {
		topic, subscription, project string
		forwarded                    bool
	}{
		{"pubsub.publisher", "pubsub.subscriber", "viewer", true},
		{"pubsub.publisher", "viewer", "viewer", false},
		{"viewer", "pubsub.subscriber", "viewer", false},
		{"viewer", "viewer", "pubsub.serviceAgent", false},
		{"viewer", "viewer", "pubsub.editor", true},
		{"pubsub.admin", "viewer", "pubsub.subscriber", true},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			w := newWorld(t)
			w.pipeline("")
			w.grant(dlq, c.topic)
			w.grant(worker, c.subscription)
			w.rest("POST /v3/"+project+":setIamPolicy", `{"policy":`+w.bindings(c.project)+`}`, 200)
			w.publish("poison")
			w.lapse(4)
			equal(t, "dead letters after four attempts", texts(w.Backlog(dlqSub)), "")
			w.lapse(1)
			equal(t, "forwarded", len(w.Backlog(dlqSub)) == 1, c.forwarded)
			equal(t, "delivered again", len(w.pull()) == 1, !c.forwarded)
		})
	}
}

func TestDeadLetterAndExpiry(t *testing.T) {
	w := newWorld(t)
	w.pipeline("")
	w.publish("poison")
	original := w.Backlog(worker)[0]
	w.lapse(5)
	letter := w.Backlog(dlqSub)[0]
	equal(t, "id kept", letter.ID == original.ID, false)
	equal(t, "attributes", letter.Attributes, map[string]string{
		"kind": "poison",
		"CloudPubSubDeadLetterSourceDeliveryCount":       "5",
		"CloudPubSubDeadLetterSourceSubscription":        "worker",
		"CloudPubSubDeadLetterSourceSubscriptionProject": projectID,
		"CloudPubSubDeadLetterSourceTopicPublishTime":    original.PublishTime.UTC().Format("2006-01-02T15:04:05.999") + "+00:00",
	})
	w.Advance(6 * day)
	equal(t, "within retention", texts(w.Backlog(dlqSub)), "poison")
	w.Advance(24 * day)
	equal(t, "past retention", texts(w.Backlog(dlqSub)), "")
	equal(t, "idle for 30 days", code(w.get(worker)), codes.OK)
	w.Advance(day)
	equal(t, "idle for 31 days", code(w.get(worker)), codes.NotFound)
	equal(t, "set never to expire", code(w.get(dlqSub)), codes.OK)
}

func TestBackoff(t *testing.T) {
	w := newWorld(t)
	w.pipeline(`retry_policy {minimum_backoff {seconds: 10} maximum_backoff {seconds: 15}}`)
	w.publish("poison")
	m := w.pull()[0]
	for i, wait := range []time.Duration{10 * time.Second, 13 * time.Second, 15 * time.Second} {
		w.nack(m)
		equal(t, "a late ack", w.ack(m), nil)
		w.Advance(wait - time.Millisecond)
		equal(t, "deliveries during the backoff", len(w.pull()), 0)
		w.Advance(time.Millisecond)
		m = w.pull()[0]
		equal(t, "attempt", int(m.DeliveryAttempt), i+2)
	}
}

func TestOrderingAndExactlyOnce(t *testing.T) {
	w := newWorld(t)
	w.subscribe(worker, orders, `enable_message_ordering: true enable_exactly_once_delivery: true`)
	w.publish("a", "b", "c")
	batch := w.pull()
	w.publish("d")
	equal(t, "deliveries while a batch is out", len(w.pull()), 0)
	equal(t, "ack", w.ack(batch[0], batch[2]), nil)
	equal(t, "repeated ack", w.ack(batch[0]), nil)
	w.Advance(time.Minute)
	equal(t, "lapsed ack", status.Code(w.ack(batch[1])), codes.InvalidArgument)
	equal(t, "ack", w.ack(w.pull()...), nil)
	equal(t, "acknowledged", texts(w.Acknowledged(worker)), "a c b c d")
	equal(t, "backlog", texts(w.Backlog(worker)), "")
}

func TestFilters(t *testing.T) {
	w := newWorld(t)
	for filter, want := range map[string]string{
		`attributes:kind`:                  "ab b",
		`-attributes:"kind"`:               "none",
		`attributes.kind = "b"`:            "b",
		`attributes.kind != "b"`:           "ab none",
		`hasPrefix(attributes.kind, "a")`:  "ab",
		`attributes."kind" = "\u0062"`:     "b",
		`attributes:kind AND attributes:x`: "",
		`(attributes:kind) AND (NOT attributes.kind="b" OR attributes:my-key)`: "ab",
	} {
		w.subscribe(worker, orders, fmt.Sprintf("filter: %q", filter))
		w.publish("ab", "b")
		must(w.send(&pb.PubsubMessage{Data: []byte("none")}))
		equal(t, filter, texts(w.Backlog(worker)), want)
		must(w.sub.DeleteSubscription(w.ctx, &pb.DeleteSubscriptionRequest{Subscription: worker}))
	}
}

func TestEmptyPullIsHeld(t *testing.T) {
	w := newWorld(t)
	w.subscribe(worker, orders, "")
	req := &pb.PullRequest{Subscription: worker, MaxMessages: 1}
	short, cancel := context.WithTimeout(w.ctx, 50*time.Millisecond)
	defer cancel()
	equal(t, "empty pull", code(w.sub.Pull(short, req)), codes.DeadlineExceeded)
	w.subscribe(other, orders, "")
	req.Subscription = other
	time.AfterFunc(50*time.Millisecond, func() { _, _ = w.send(&pb.PubsubMessage{Data: []byte("late")}) })
	equal(t, "woken pull", len(must(w.sub.Pull(w.ctx, req)).ReceivedMessages), 1)
}

func TestOfficialClient(t *testing.T) {
	for _, text := range []string{"", "enable_exactly_once_delivery: true"} {
		t.Run(text, func(t *testing.T) {
			w := newWorld(t)
			w.pipeline(text)
			client := w.client()
			publisher := client.Publisher(orders)
			defer publisher.Stop()
			for _, data := range []string{"poison", "good"} {
				must(publisher.Publish(w.ctx, &pubsub.Message{Data: []byte(data)}).Get(w.ctx))
			}
			ctx, cancel := context.WithTimeout(w.ctx, 2*time.Minute)
			defer cancel()
			go func() {
				for ctx.Err() == nil && (len(w.Backlog(worker)) > 0 || len(w.Backlog(dlqSub)) == 0) {
					time.Sleep(50 * time.Millisecond)
					if len(w.Acknowledged(worker)) > 0 {
						w.Advance(time.Second)
					}
				}
				cancel()
			}()
			must(0, client.Subscriber(worker).Receive(ctx, func(_ context.Context, m *pubsub.Message) {
				if string(m.Data) == "good" {
					m.Ack()
				} else {
					m.Nack()
				}
			}))
			equal(t, "acknowledged", texts(w.Acknowledged(worker)), "good")
			equal(t, "dead letters", texts(w.Backlog(dlqSub)), "poison")
		})
	}
}

func TestStreamFlowControl(t *testing.T) {
	w := newWorld(t)
	w.subscribe(worker, orders, "")
	w.publish("a", "b", "c")
	stream := must(w.sub.StreamingPull(w.ctx))
	must(0, stream.Send(&pb.StreamingPullRequest{Subscription: worker, StreamAckDeadlineSeconds: 10, MaxOutstandingMessages: 2}))
	first := must(stream.Recv()).ReceivedMessages
	equal(t, "first batch", len(first), 2)
	must(0, stream.Send(&pb.StreamingPullRequest{AckIds: []string{first[0].AckId}}))
	equal(t, "next", string(must(stream.Recv()).ReceivedMessages[0].Message.Data), "c")
	w.Advance(40 * day)
	equal(t, "an open stream holds off expiry", code(w.get(worker)), codes.OK)
}

func TestPush(t *testing.T) {
	w := newWorld(t)
	var attempts atomic.Int32
	var last atomic.Value
	endpoint := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		body := string(must(io.ReadAll(r.Body)))
		last.Store(r.Header.Get("kind") + "|" + body)
		if strings.Contains(body, "poison") {
			attempts.Add(1)
			rw.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer endpoint.Close()
	w.pipeline(`retry_policy {} push_config {push_endpoint: "` + endpoint.URL + `"}`)
	equal(t, "pull", code(w.tryPull(worker)), codes.FailedPrecondition)
	w.publish("poison")
	w.Advance(time.Hour)
	equal(t, "attempts", attempts.Load(), 5)
	equal(t, "dead letters", texts(w.Backlog(dlqSub)), "poison")
	equal(t, "wrapped", strings.HasSuffix(fmt.Sprint(last.Load()), `"subscription":"`+worker+`","deliveryAttempt":5}`), true)

	must(w.update(`push_config {no_wrapper {write_metadata: true}}`, "push_config.no_wrapper"))
	w.publish("good")
	w.Advance(time.Minute)
	equal(t, "unwrapped", last.Load(), "good|good")
	equal(t, "acknowledged", texts(w.Acknowledged(worker)), "good")

	must(w.update(`push_config {push_endpoint: "https://example.invalid/"}`, "push_config"))
	w.publish("waits")
	w.Advance(time.Hour)
	equal(t, "attempts at an endpoint elsewhere", w.Backlog(worker)[0].Attempts, 0)
}

func TestSnapshotAndSeek(t *testing.T) {
	w := newWorld(t)
	const snapshot = project + "/snapshots/snap"
	create := &pb.CreateSnapshotRequest{Name: snapshot, Subscription: worker}
	seek := func(name string) codes.Code {
		return code(w.sub.Seek(w.ctx, &pb.SeekRequest{Subscription: name, Target: &pb.SeekRequest_Snapshot{Snapshot: snapshot}}))
	}
	w.subscribe(worker, orders, `filter: 'attributes.kind != "later"' retain_acked_messages: true`)
	start := w.Now()
	w.publish("acked")
	must(0, w.ack(w.pull()...))
	w.publish("kept", "unwanted")
	must(w.sub.CreateSnapshot(w.ctx, create))
	w.publish("later")

	must(w.sub.Seek(w.ctx, &pb.SeekRequest{Subscription: worker, Target: &pb.SeekRequest_Time{Time: timestamppb.New(start)}}))
	equal(t, "after a seek to a time", texts(w.Backlog(worker)), "acked kept unwanted")
	must(w.sub.DeleteSubscription(w.ctx, &pb.DeleteSubscriptionRequest{Subscription: worker}))
	w.subscribe(worker, orders, `filter: 'attributes.kind != "unwanted"'`)
	equal(t, "seek", seek(worker), codes.OK)
	equal(t, "after a seek to the snapshot", texts(w.Backlog(worker)), "kept later")
	w.subscribe(dlqSub, dlq, "")
	equal(t, "another topic", seek(dlqSub), codes.FailedPrecondition)

	w.Advance(7*day - 30*time.Minute)
	create.Name += "2"
	equal(t, "old backlog", code(w.sub.CreateSnapshot(w.ctx, create)), codes.FailedPrecondition)
	w.Advance(time.Hour)
	equal(t, "expired snapshot", seek(worker), codes.NotFound)
}

func BenchmarkDrain(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			w := newWorld(b)
			w.subscribe(worker, orders, "")
			batch := slices.Repeat([]*pb.PubsubMessage{{Data: make([]byte, 1024)}}, 1000)
			for b.Loop() {
				for range n / 1000 {
					must(w.send(batch...))
				}
				for range n / 1000 {
					must(0, w.ack(w.pull()...))
				}
			}
		})
	}
}

func BenchmarkCreateSubscriptions(b *testing.B) {
	for _, n := range []int{2_000, 20_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				w := newWorld(b)
				for i := range n {
					w.subscribe(fmt.Sprint(worker, i), orders, deadLettering)
				}
			}
		})
	}
}
