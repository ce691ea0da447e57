package safety

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/api/monitoring/v3"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

const (
	unreachablePush = `push_config { push_endpoint = "https://consumer.example.com/" }`
	longBackoff     = `minimum_backoff = "600s"`
)

func TestDestroyKeepsMessagesThatNeitherMetricNorPullShows(t *testing.T) {
	for name, c := range map[string]struct {
		line string
		hide func(*testing.T, *acctest.World)
	}{
		"leased":     {"", func(t *testing.T, w *acctest.World) { hide(t, w, "worker", false) }},
		"in backoff": {longBackoff, func(t *testing.T, w *acctest.World) { hide(t, w, "worker", true) }},
		"pushed":     {unreachablePush, func(*testing.T, *acctest.World) {}},
	} {
		t.Run(name, func(t *testing.T) {
			lagging(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
				ws.Config(worker(c.line)).Apply()
				w.Wait(catchUp) // so that the latest sample is a zero
				waiting := publish(w, "order", 500)
				c.hide(t, w)
				w.Wait(time.Minute)

				mark := w.Mark()
				ws.TryDestroy().Want(1, "Messages are waiting", "at least 500", "Nothing was changed").WantNot("order-000")
				wantUntouched(t, mark)
				wantBacklog(t, w, "worker", waiting)
				w.WantObjects(workerObjects()...)
			})
		})
	}
}

// The first refusal's pull hands its message back, which hides it for one backoff.
func TestDestroyJustAfterARefusalIsRefusedAgain(t *testing.T) {
	lagging(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Config(worker(longBackoff)).Apply()
		waiting := publish(w, "order", 1)
		ws.TryDestroy().Want(1, "a test pull returned one")
		ws.TryDestroy().Want(1, "in a private copy")
		wantBacklog(t, w, "worker", waiting)
	})
}

func TestEmptyPipelineIsDestroyedWithNoSamplesAtAll(t *testing.T) {
	for name, line := range map[string]string{"pull": "", "push": unreachablePush, "retaining": "retain_acked_messages = true\ntopic_message_retention_duration = \"1d\""} {
		t.Run(name, func(t *testing.T) {
			onBothWith(t, sandbox.Options{MetricLag: metricLag, NoIdleSamples: true, StaleReads: 1}, func(_ *testing.T, w *acctest.World, ws *acctest.Workspace) {
				ws.Config(worker(line)).Apply()
				w.Wait(time.Hour)
				ws.Destroy()
				w.WantObjects()
			})
		})
	}
}

// No snapshot can be taken of an orphan, so only a pull that outlasts the backoff finds its messages.
func TestOrphanIsPulledUntilHiddenMessagesWouldBeBack(t *testing.T) {
	const short = "minimum_backoff = \"8s\"\nmaximum_backoff = \"8s\""
	for name, line := range map[string]string{"pull": "", "push": unreachablePush} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := acctest.NewWorldWith(t, sandbox.Options{MetricLag: time.Hour})
			ws := w.Workspace(acctest.AnyCLI(t), worker(short, line))
			ws.Apply()
			plan := ws.Plan("-destroy")
			waiting := publish(w, "order", 3)
			w.DeleteTopic("orders")
			delivery := w.Subscription("worker").PushConfig.PushEndpoint
			if line == "" {
				hide(t, w, "worker", true)
			}
			plan.TryApply().Want(1, "a test pull returned one")
			wantBacklog(t, w, "worker", waiting)
			if got := w.Subscription("worker").PushConfig.PushEndpoint; got != delivery {
				t.Errorf("the endpoint is now %q", got)
			}
		})
	}
}

// lateMetric serves one subscription's backlog as a service would whose clock is an hour ahead of ours, with samples
// that show two seconds after they were taken. Until the first query has come, every sample is a zero.
func lateMetric(w *acctest.World, later int64) {
	const ahead, lag = time.Hour, 2 * time.Second
	var first atomic.Pointer[time.Time]
	isQuery := func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/timeSeries") }
	w.Sandbox.Mount(isQuery, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		now := time.Now().Add(ahead)
		first.CompareAndSwap(nil, &now)
		taken := now.Add(-lag + time.Second)
		var reply monitoring.ListTimeSeriesResponse
		end, _ := time.Parse(time.RFC3339, r.FormValue("interval.endTime"))
		for _, id := range []string{"worker", "worker-dlq-sub"} {
			value := int64(0)
			if id == "worker" && taken.After(first.Load().Add(-time.Second/2)) {
				value = later
			}
			if end.After(taken) {
				reply.TimeSeries = append(reply.TimeSeries, &monitoring.TimeSeries{
					Resource: &monitoring.MonitoredResource{Labels: map[string]string{"subscription_id": id}},
					Points: []*monitoring.Point{{
						Interval: &monitoring.TimeInterval{EndTime: taken.UTC().Format(time.RFC3339Nano)},
						Value:    &monitoring.TypedValue{Int64Value: &value},
					}},
				})
			}
		}
		rw.Header().Set("Date", now.UTC().Format(http.TimeFormat))
		_ = json.NewEncoder(rw).Encode(reply)
	}))
}

func TestDestroyWaitsForASampleFromAfterItBegan(t *testing.T) {
	noCopy := []string{"pubsub.snapshots.create"}
	t.Run("that shows messages", func(t *testing.T) {
		w, ws := applied(t, worker())
		plan := ws.Plan("-destroy")
		deny(w, noCopy...)
		lateMetric(w, 7)
		plan.TryApply().Want(1, "7 by the metric's sample")
	})
	t.Run("that shows none", func(t *testing.T) {
		w, ws := applied(t, worker())
		deny(w, noCopy...)
		lateMetric(w, 0)
		ws.Destroy()
		w.WantObjects()
	})
}

func TestDestroyIsRefusedAtPlanWhileDeadLettersWait(t *testing.T) {
	for _, verb := range []string{"replay", "purge"} {
		t.Run(verb, func(t *testing.T) {
			lagging(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
				ws.Apply()
				dead := deadLetter(t, w, 25)

				mark := w.Mark()
				refusal := ws.Plan("-destroy").Want(1, "Dead letters are waiting", "25 by the metric", "force_destroy = true").WantNot("dead-000")
				ws.Config("").Plan().Want(1, "Dead letters are waiting")
				mark.WantNoWrites()
				wantBacklog(t, w, "worker-dlq-sub", dead)

				runPrinted(t, w, refusal, verb)
				if replayed := acctest.Payloads(w.Drain("worker")); verb == "replay" && !slices.Equal(replayed, dead) {
					t.Fatalf("the consumer got %v", replayed)
				}
				ws.Apply()
				w.WantObjects()
			})
		})
	}
}

func TestDeadLettersOfADeletedSubscriptionAreSavedAndPurged(t *testing.T) {
	w, ws := applied(t, worker(`dead_letter_topic = "graveyard"`))
	deadLetter(t, w, 2)
	w.DeleteSubscription("worker")
	refusal := ws.TryDestroy().Want(1, "cannot be replayed until an apply has repaired it")
	if saved := runPrinted(t, w, refusal, "peek"); strings.Count(saved.Stdout, "dead-00") != 2 {
		t.Fatalf("peek saved %s", saved)
	}
	runPrinted(t, w, refusal, "purge")
	ws.Destroy()
	w.WantObjects()
}

func TestDestroyNeedsOneKindOfProof(t *testing.T) {
	lagging(t, func(_ *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		deny(w, "monitoring.timeSeries.list", "pubsub.snapshots.create")
		ws.Plan("-destroy").Want(2)
		ws.TryDestroy().Want(1, "There is no proof", "monitoring.timeSeries.list", "pubsub.snapshots.create", "force_destroy")
		deny(w, "pubsub.subscriptions.consume")
		ws.TryDestroy().Want(1, "There is no proof", "pubsub.subscriptions.consume")
		w.WantObjects(workerObjects()...)

		deny(w, "monitoring.timeSeries.list")
		ws.Destroy()
		w.WantObjects()
	})
}

func TestSeekThatCarriesNothingIsNoProof(t *testing.T) {
	onBothWith(t, sandbox.Options{MetricLag: metricLag, EmptySeeks: true}, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		waiting := publish(w, "order", 3)
		hide(t, w, "worker", false)
		ws.TryDestroy().Want(1, "a snapshot shows one")
		wantBacklog(t, w, "worker", waiting)
	})
}

func TestDeadLetterThatArrivesDuringADestroyIsKept(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		once(w, "DeleteSubscription", "/worker", func() sandbox.Fault {
			late := &pubsubpb.PublishRequest{Topic: w.TopicPath("worker-dlq"), Messages: []*pubsubpb.PubsubMessage{message("late", "eu")}}
			if _, err := w.Topics.Publish(t.Context(), late); err != nil {
				t.Error(err)
			}
			return sandbox.Fault{}
		})
		ws.TryDestroy().Want(1, "Dead letters are waiting")
		wantBacklog(t, w, "worker-dlq-sub", []string{"late"})
		ws.Apply()
		ws.WantEmptyPlan()
	})
}

func TestRetainedMessagesOutlastADestroy(t *testing.T) {
	t.Run("of the topic", func(t *testing.T) {
		lagging(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
			ws.Config(worker(`topic_message_retention_duration = "3d"`)).Apply()
			publish(w, "order", 2)
			w.Drain("worker")
			ws.Destroy().Want(0, "may still retain messages")
			w.WantObjects("topics/orders")
			wantOwner(t, w.Topic("orders").Labels, "free")
		})
	})
	t.Run("of the subscription", func(t *testing.T) {
		lagging(t, func(_ *testing.T, w *acctest.World, ws *acctest.Workspace) {
			ws.Config(worker("retain_acked_messages = true")).Apply()
			publish(w, "order", 2)
			w.Drain("worker")
			ws.Plan("-destroy").Want(1, "Acknowledged messages are retained", "2 by the metric")
		})
	})
}

func TestForceDestroyOfTheProviderNeedsNoApply(t *testing.T) {
	lagging(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		const force = "provider \"deadletter\" {\n force_destroy = true\n}\n"
		ws.Config(worker() + force).Apply()
		deadLetter(t, w, 2)
		ws.Config(worker()).TryDestroy().Want(1, "Dead letters are waiting")
		ws.Config(worker() + force).Destroy()
		w.WantObjects()
	})
}

func TestForceDestroyIsSavedByAFailedUpdate(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		deadLetter(t, w, 2)
		w.DeleteTopic("worker-dlq")
		deny(w, "pubsub.topics.create")
		ws.Config(worker("force_destroy = true")).TryApply().Want(1, "pubsub.topics.create")
		ws.Destroy()
		w.WantObjects()
	})
}
