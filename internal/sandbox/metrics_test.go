package sandbox_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	pb "cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	monitoring "google.golang.org/api/monitoring/v3"
)

const (
	unackedCount = "subscription/num_undelivered_messages"
	ackedCount   = "subscription/num_retained_acked_messages"
	ackedAge     = "subscription/oldest_retained_acked_message_age"
	topicCount   = "topic/num_retained_messages"
	topicAge     = "topic/oldest_retained_message_age"
)

// seriesRequest asks for the last ten minutes of a metric.
func seriesRequest(metric string, clauses ...string) string {
	filter := append([]string{`metric.type = "pubsub.googleapis.com/` + metric + `"`}, clauses...)
	query := url.Values{
		"filter":             {strings.Join(filter, " AND ")},
		"interval.startTime": {time.Now().Add(-10 * time.Minute).Format(time.RFC3339Nano)},
		"interval.endTime":   {time.Now().Add(time.Minute).Format(time.RFC3339Nano)},
	}
	return "GET /v3/" + project + "/timeSeries?" + query.Encode()
}

// points returns each series as its id and up to limit values, newest first: "dlq=0,0 orders=2,1".
func (w *world) points(limit int, metric string, clauses ...string) string {
	var reply monitoring.ListTimeSeriesResponse
	must(0, json.Unmarshal([]byte(w.rest(seriesRequest(metric, clauses...), "", 200)), &reply))
	kind, _, _ := strings.Cut(metric, "/")
	var all []string
	for _, series := range reply.TimeSeries {
		equal(w.t, "resource type", series.Resource.Type, "pubsub_"+kind)
		equal(w.t, "project", series.Resource.Labels["project_id"], projectID)
		var values []string
		for _, point := range series.Points[:min(limit, len(series.Points))] {
			values = append(values, fmt.Sprint(*point.Value.Int64Value))
		}
		all = append(all, series.Resource.Labels[kind+"_id"]+"="+strings.Join(values, ","))
	}
	return strings.Join(all, " ")
}

func (w *world) newest(metric string, clauses ...string) string {
	return w.points(1, metric, clauses...)
}

// advanceToHalfMinute keeps what follows clear of the moments at which samples are taken.
func (w *world) advanceToHalfMinute() {
	w.Advance(w.Now().Truncate(time.Minute).Add(90 * time.Second).Sub(w.Now()))
}

func TestIdleSamples(t *testing.T) {
	w := newWorld(t)
	w.advanceToHalfMinute()
	w.SetIdleSamples(false)
	w.subscribe(worker, orders, "")
	w.Advance(time.Minute)
	equal(t, "never used", w.points(10, unackedCount), "")
	equal(t, "topics without retention", w.points(10, topicCount), "")

	w.publish("a", "b")
	equal(t, "current", w.points(10, unackedCount), "worker=2")
	w.Advance(2 * time.Minute)
	must(0, w.ack(w.pull()...))
	equal(t, "no current zero", w.points(10, unackedCount), "worker=2,2")
	w.Advance(2 * time.Minute)
	equal(t, "one zero, for the minute of the change", w.points(10, unackedCount), "worker=0,2,2")

	w.publish("c")
	must(0, w.ack(w.pull()...))
	w.Advance(2 * time.Minute)
	equal(t, "filled and emptied within a minute", w.points(10, unackedCount), "worker=0,0,2,2")
	equal(t, "another metric of the subscription", w.points(10, ackedCount), "")

	w.SetIdleSamples(true)
	equal(t, "turned on", w.points(10, unackedCount), "worker=0,0,0,0,0,2,2,0")
}

func TestRetainedAckedMetrics(t *testing.T) {
	w := newWorld(t)
	w.advanceToHalfMinute()
	w.subscribe(worker, orders, retainsAcked+retention(10*time.Minute))
	w.subscribe(other, orders, "")
	start := w.Now()
	w.publish("a")
	w.Advance(2 * time.Minute)
	w.publish("b")
	received := w.pull()
	must(0, w.ack(received[1]))
	equal(t, "the newer one", w.newest(ackedCount), "other=0 worker=1")
	must(0, w.ack(received[0]))
	equal(t, "age, from publishing", w.newest(ackedAge), "other=0 worker=120")

	w.seekTo(start)
	equal(t, "back in the backlog", w.newest(ackedCount), "other=0 worker=0")
	w.seekTo(w.Now().Add(time.Second))
	equal(t, "acknowledged by a seek", w.newest(ackedCount), "other=0 worker=2")

	const onlyWorker = `resource.labels.subscription_id = "worker"`
	w.Advance(11 * time.Minute)
	equal(t, "ageing out", w.points(5, ackedCount, onlyWorker), "worker=0,0,1,1,2")
	equal(t, "ages", w.points(5, ackedAge, onlyWorker), "worker=0,0,570,510,570")
	w.SetMetricLag(2 * time.Minute)
	equal(t, "lagging", w.newest(ackedCount, onlyWorker), "worker=1")
}

func TestRedeliveredMessageIsRetainedOnce(t *testing.T) {
	w := newWorld(t)
	w.subscribe(worker, orders, retainsAcked+"enable_message_ordering: true")
	w.publish("a", "b")
	received := w.pull()
	must(0, w.ack(received[1]))
	w.nack(received[0])
	equal(t, "both come again", w.newest(ackedCount), "worker=0")
	w.Advance(time.Minute)
	must(0, w.ack(w.pull()...))
	equal(t, "acknowledged", w.newest(ackedCount), "worker=2")
	must(w.pub.DetachSubscription(w.ctx, &pb.DetachSubscriptionRequest{Subscription: worker}))
	equal(t, "detached", w.newest(ackedCount), "worker=0")
}

func TestTopicMetrics(t *testing.T) {
	w := newWorld(t)
	w.advanceToHalfMinute()
	w.publish("before retention")
	w.retainOrders(10 * time.Minute)
	w.publish("a")
	w.Advance(2 * time.Minute)
	w.publish("b")
	equal(t, "count", w.newest(topicCount, `resource.type = "pubsub_topic"`), "dlq=0 orders=2")
	equal(t, "age", w.newest(topicAge), "dlq=0 orders=120")

	const onlyOrders = `resource.labels.topic_id = one_of("orders", "absent")`
	w.Advance(11 * time.Minute)
	equal(t, "ageing out", w.points(5, topicCount, onlyOrders), "orders=0,0,1,1,2")
	w.SetMetricLag(2 * time.Minute)
	equal(t, "lagging", w.newest(topicAge, onlyOrders), "orders=510")
	w.rest(seriesRequest(topicCount, `resource.labels.subscription_id = "worker"`), "", 400)
	w.rest(seriesRequest("topic/num_undelivered_messages"), "", 404)
}

func TestRetentionMetricsOfRecreatedObjects(t *testing.T) {
	w := newWorld(t)
	const onlyOrders = `resource.labels.topic_id = "orders"`
	fill := func(period time.Duration, data ...string) {
		w.retainOrders(period)
		w.subscribe(worker, orders, retainsAcked+retention(period))
		w.publish(data...)
		must(0, w.ack(w.pull()...))
	}
	fill(time.Hour, "a")
	must(w.sub.DeleteSubscription(w.ctx, &pb.DeleteSubscriptionRequest{Subscription: worker}))
	must(w.pub.DeleteTopic(w.ctx, &pb.DeleteTopicRequest{Topic: orders}))
	w.Advance(20 * time.Minute)
	equal(t, "deleted subscription", w.newest(ackedCount), "")
	equal(t, "deleted topic", w.newest(topicCount, onlyOrders), "")

	must(w.pub.CreateTopic(w.ctx, &pb.Topic{Name: orders}))
	fill(day, "b", "c")
	w.Advance(time.Hour)
	equal(t, "new subscription, once the old messages have aged out", w.newest(ackedCount), "worker=2")
	equal(t, "new topic, likewise", w.newest(topicCount, onlyOrders), "orders=2")
}
