package bench_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

// auditShapes build projects of n subscriptions on one source topic, and return how many policies need reading.
// No grant is made, so that the report is as long as it gets.
func auditShapes() map[string]func(w *acctest.World, n int) int {
	source := func(w *acctest.World, name, topic, deadLetterTopic string) {
		w.CreateSubscription(&pubsubpb.Subscription{Name: name, Topic: topic, DeadLetterPolicy: &pubsubpb.DeadLetterPolicy{DeadLetterTopic: deadLetterTopic}})
	}
	return map[string]func(*acctest.World, int) int{
		"own-topics": func(w *acctest.World, n int) int {
			for i := range n / 2 {
				chain := acctest.DefaultChain(fmt.Sprint("worker", i), "events")
				w.CreateTopic(chain.DeadLetterTopic)
				w.CreateSubscription(&pubsubpb.Subscription{Name: chain.DeadLetterSubscription, Topic: chain.DeadLetterTopic})
				source(w, chain.Subscription, "events", chain.DeadLetterTopic)
			}
			return n
		},
		"shared-topic": func(w *acctest.World, n int) int {
			w.CreateTopic("dead")
			w.CreateSubscription(&pubsubpb.Subscription{Name: "dead-sub", Topic: "dead"})
			for i := range n - 1 {
				source(w, fmt.Sprint("worker", i), "events", "dead")
			}
			return n
		},
		"shared-topic-own-readers": func(w *acctest.World, n int) int {
			w.CreateTopic("dead")
			for i := range n / 2 {
				filter := fmt.Sprintf(`attributes.CloudPubSubDeadLetterSourceSubscription = "worker%d"`, i)
				w.CreateSubscription(&pubsubpb.Subscription{Name: fmt.Sprint("reader", i), Topic: "dead", Filter: filter})
				source(w, fmt.Sprint("worker", i), "events", "dead")
			}
			return n/2 + 1
		},
		"no-policies": func(w *acctest.World, n int) int {
			for i := range n {
				w.CreateSubscription(&pubsubpb.Subscription{Name: fmt.Sprint("worker", i), Topic: "events"})
			}
			return 0
		},
	}
}

// BenchmarkAudit runs the real command at 50 ms a call, with no quota.
func BenchmarkAudit(b *testing.B) {
	const limitMiB = 200
	shapes := auditShapes()
	for _, shape := range slices.Sorted(maps.Keys(shapes)) {
		for _, n := range []int{1000, 10000} {
			b.Run(fmt.Sprintf("%s/%d", shape, n), func(b *testing.B) {
				w := acctest.NewWorld(b)
				w.CreateTopic("events")
				policies := shapes[shape](w, n)
				w.Sandbox.SetLatency(50 * time.Millisecond)
				command := w.Deadletter()
				for b.Loop() {
					mark := w.Mark()
					process := command.Start("audit", "--format=json", "--fail-on=never")
					peak := process.WatchPeakMiB()
					if result := process.Wait(); result.ExitCode != 0 {
						b.Fatal(result.Stderr)
					}
					calls := mark.Calls()
					reads := len(slices.DeleteFunc(slices.Clone(calls), func(call sandbox.Call) bool { return call.Method != "GetIamPolicy" }))
					if reads != policies || peak > limitMiB {
						b.Errorf("%d policy reads and %.0f MiB, want %d and at most %d", reads, peak, policies, limitMiB)
					}
					b.ReportMetric(float64(len(calls)), "calls")
					b.ReportMetric(peak, "peak-MiB")
				}
			})
		}
	}
}
