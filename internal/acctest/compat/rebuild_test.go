package compat

import (
	"slices"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
)

// What a killed rebuild of format version 0 leaves. The names are a stored format, and so are spelt out.
const (
	holding         = "worker-holding-5f58ac13"
	backlogSnapshot = "projects/" + acctest.Project + "/snapshots/worker-backlog-5f58ac13"
	newFilter       = "NOT attributes:test"
)

func TestRebuildThatVersion0LeftUnfinishedIsFinished(t *testing.T) {
	const consumer = "serviceAccount:consumer@example.com"
	remake := func(w *acctest.World) {
		sub := w.Subscription("worker")
		sub.Filter = newFilter
		w.DeleteSubscription("worker")
		w.CreateSubscription(sub)
	}
	for name, killed := range map[string]struct {
		stage string
		after func(*acctest.World)
	}{
		"while copying":     {"copying", func(*acctest.World) {}},
		"before the delete": {"copied", func(*acctest.World) {}},
		"after the delete":  {"copied", func(w *acctest.World) { w.DeleteSubscription("worker") }},
		"after the create":  {"copied", remake},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := acctest.NewWorld(t)
			ws := w.Workspace(acctest.CLIs(t)[0], worker(""))
			ws.Apply()
			w.Grant(w.SubscriptionPath("worker"), acctest.Subscriber, consumer)
			w.Publish("orders", "waiting")
			holdAsVersion0(t, w, killed.stage)
			killed.after(w)

			ws.Config(worker(newFilter)).Apply()
			if got := w.Drain("worker"); len(got) != 1 || string(got[0].Data) != "waiting" {
				t.Errorf("worker holds %v", got)
			}
			if members := w.Members(w.SubscriptionPath("worker"), acctest.Subscriber); !slices.Contains(members, consumer) {
				t.Errorf("the members are %v", members)
			}
			w.WantObjects("topics/orders", "topics/worker-dlq", "subscriptions/worker", "subscriptions/worker-dlq-sub")
			ws.WantEmptyPlan()
		})
	}
}

func worker(filter string) string {
	return `resource "deadletter_pipeline" "p" {
  name   = "worker"
  topic  = "orders"
  filter = "` + filter + `"

  allow_subscription_recreate = true
}`
}

func holdAsVersion0(t *testing.T, w *acctest.World, stage string) {
	t.Helper()
	labels := w.Subscription("worker").Labels
	labels["deadletter-rebuild"] = stage
	w.CreateSubscription(&pubsubpb.Subscription{Name: holding, Topic: "orders", Labels: labels})
	snapshot := &pubsubpb.CreateSnapshotRequest{Name: backlogSnapshot, Subscription: w.SubscriptionPath("worker")}
	if _, err := w.Subscriptions.CreateSnapshot(t.Context(), snapshot); err != nil {
		t.Fatal(err)
	}
	if stage == "copying" {
		return
	}
	seek := &pubsubpb.SeekRequest{Subscription: w.SubscriptionPath(holding), Target: &pubsubpb.SeekRequest_Snapshot{Snapshot: backlogSnapshot}}
	if _, err := w.Subscriptions.Seek(t.Context(), seek); err != nil {
		t.Fatal(err)
	}
	for _, member := range w.Members(w.SubscriptionPath("worker"), acctest.Subscriber) {
		w.Grant(w.SubscriptionPath(holding), acctest.Subscriber, member)
	}
}
