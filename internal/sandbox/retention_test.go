package sandbox_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	pb "cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const retainsAcked = `retain_acked_messages: true `

func retention(d time.Duration) string {
	return fmt.Sprintf("message_retention_duration {seconds: %d} ", d/time.Second)
}

// retainOrders sets the topic's retention. Zero removes it.
func (w *world) retainOrders(d time.Duration) {
	topic := &pb.Topic{Name: orders}
	if d > 0 {
		topic.MessageRetentionDuration = durationpb.New(d)
	}
	mask := &fieldmaskpb.FieldMask{Paths: []string{"message_retention_duration"}}
	must(w.pub.UpdateTopic(w.ctx, &pb.UpdateTopicRequest{Topic: topic, UpdateMask: mask}))
}

func (w *world) seekTo(at time.Time) {
	must(w.sub.Seek(w.ctx, &pb.SeekRequest{Subscription: worker, Target: &pb.SeekRequest_Time{Time: timestamppb.New(at)}}))
}

func TestDroppedMessagesStayDropped(t *testing.T) {
	ofWorker := func(w *world, d time.Duration) { must(w.update(retention(d), "message_retention_duration")) }
	ofAcked := func(w *world, d time.Duration) {
		must(w.update(fmt.Sprint("retain_acked_messages: ", d > 0), "retain_acked_messages"))
	}
	for name, c := range map[string]struct {
		retain  func(*world, time.Duration)
		worker  string
		unacked bool
		shorter time.Duration
		want    string
	}{
		"nothing shortened":        {retain: ofWorker, worker: retainsAcked, shorter: day, want: "old new"},
		"acknowledged, turned off": {retain: ofAcked},
		"acknowledged, shortened":  {retain: ofWorker, worker: retainsAcked, shorter: time.Hour, want: "new"},
		"backlog, shortened":       {retain: ofWorker, unacked: true, shorter: time.Hour, want: "new"},
		"topic, removed":           {retain: (*world).retainOrders},
		"topic, shortened":         {retain: (*world).retainOrders, shorter: time.Hour, want: "new"},
		"topic that extended the subscription's, removed": {
			retain: (*world).retainOrders, worker: retainsAcked + retention(time.Hour), want: "new",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.subscribe(worker, orders, c.worker)
			c.retain(w, day)
			start := w.Now()
			w.publish("old")
			w.Advance(2 * time.Hour)
			w.publish("new")
			if !c.unacked {
				must(0, w.ack(w.pull()...))
			}
			c.retain(w, c.shorter)
			c.retain(w, day)
			w.seekTo(start)
			equal(t, "after a seek", texts(w.Backlog(worker)), c.want)
		})
	}
}

func TestEmptySeeks(t *testing.T) {
	w := newWorld(t)
	const snapshot = project + "/snapshots/snap"
	seek := func(name string) string {
		must(w.sub.Seek(w.ctx, &pb.SeekRequest{Subscription: name, Target: &pb.SeekRequest_Snapshot{Snapshot: snapshot}}))
		return texts(w.Backlog(name))
	}
	w.subscribe(worker, orders, "")
	w.publish("before")
	must(w.sub.CreateSnapshot(w.ctx, &pb.CreateSnapshotRequest{Name: snapshot, Subscription: worker}))
	w.subscribe(other, orders, "")
	w.publish("after")
	must(0, w.ack(w.pull()...))

	w.SetEmptySeeks(true)
	equal(t, "newer subscription", seek(other), "after")
	equal(t, "older subscription", seek(worker), "before after")
	w.retainOrders(day)
	equal(t, "topic with retention", seek(other), "before after")
	w.retainOrders(0)
	equal(t, "retention removed", seek(other), "after")
	w.SetEmptySeeks(false)
	equal(t, "turned off", seek(other), "before after")
}

// BenchmarkRetention takes 100,000 messages through both stores: in, back by a seek, in again, and out by age.
func BenchmarkRetention(b *testing.B) {
	w := newWorld(b)
	w.retainOrders(day)
	w.subscribe(worker, orders, retainsAcked+retention(day))
	batch := slices.Repeat([]*pb.PubsubMessage{{Data: []byte("a")}}, 1000)
	for b.Loop() {
		start := w.Now()
		for range 100 {
			must(w.send(batch...))
			received := w.pull()
			slices.Reverse(received)
			must(0, w.ack(received...))
			w.Advance(time.Second)
		}
		w.seekTo(start)
		w.seekTo(w.Now())
		equal(b, "retained", w.newest(ackedCount), "worker=100000")
		w.Advance(day)
		equal(b, "aged out", w.newest(ackedCount), "worker=0")
	}
}
