package fleet_test

import (
	"slices"
	"testing"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

// A pipeline among the resources of hashicorp/google.

func TestRefusedDestroyLeavesTheConsumersGrant(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		const member = "serviceAccount:consumer@example.com"
		w := acctest.NewWorldWith(t, sandbox.Options{MetricLag: 2 * time.Minute})
		ws := googleWorkspace(w, cli)
		ws.WriteFile("pipeline.tf", `resource "deadletter_pipeline" "p" {
  name  = "worker"
  topic = "orders"
}
resource "google_pubsub_subscription_iam_member" "consumer" {
  subscription = deadletter_pipeline.p.id
  role         = "roles/pubsub.subscriber"
  member       = "`+member+`"
}
`)
		ws.Apply()
		w.Publish("orders", "waiting")
		w.Wait(4 * time.Minute)

		mark := w.Mark()
		ws.TryDestroy().Want(1, "Messages are waiting", "1 by the metric")
		mark.WantNoWrites()
		if !slices.Contains(w.Members(w.SubscriptionPath("worker"), acctest.Subscriber), member) {
			t.Error("the consumer's grant is gone")
		}
	})
}

func TestReferencedTopicThatIsReplacedIsRepairedInTheSameApply(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		w := acctest.NewWorld(t)
		ws := googleWorkspace(w, cli)
		ws.WriteFile("pipeline.tf", `resource "google_pubsub_topic" "t" {
  for_each = toset(["orders", "graveyard"])
  name     = each.key
}
resource "deadletter_pipeline" "p" {
  name                            = "worker"
  topic                           = google_pubsub_topic.t["orders"].id
  manage_topic                    = false
  dead_letter_topic               = google_pubsub_topic.t["graveyard"].id
  manage_dead_letter_topic        = false
  manage_dead_letter_subscription = true
}
`)
		ws.Apply()
		for _, topic := range []string{"orders", "graveyard"} {
			ws.Apply(`-replace=google_pubsub_topic.t["` + topic + `"]`)
			if !w.Poison("worker", "graveyard-sub") {
				t.Fatalf("after a new %s, the pipeline does not forward", topic)
			}
			ws.WantEmptyPlan()
		}
	})
}
