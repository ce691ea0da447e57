package safety

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

func TestDestroyRefusesWhileDeadLettersWait(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		dead := deadLetter(t, w, 25)

		mark := w.Mark()
		path := w.SubscriptionPath("worker")
		ws.TryDestroy().Want(1, "Dead letters are waiting", "25", "deadletter replay "+path, "deadletter purge "+path, "force_destroy = true").
			WantNot("dead-000")
		ws.Config("").TryApply().Want(1, "Dead letters are waiting")
		mark.WantNoWrites()
		wantBacklog(t, w, "worker-dlq-sub", dead)

		ws.Config(worker("force_destroy = true")).Apply()
		ws.Destroy()
		w.WantObjects()
	})
}

func TestGuardHasTwoEyes(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Config(worker("ack_deadline_seconds = 600")).Apply()
		w.Sandbox.SetMetricLag(2 * time.Minute)
		publish(w, "order", 1)
		ws.TryDestroy().Want(1, "a pull brought one")

		// A consumer holds the message, so no pull can see it.
		w.Wait(time.Minute)
		reply, err := w.Subscriptions.Pull(t.Context(), &pubsubpb.PullRequest{Subscription: w.SubscriptionPath("worker"), MaxMessages: 1})
		if err != nil || len(reply.ReceivedMessages) != 1 {
			t.Fatalf("pulled %v, %v", reply, err)
		}
		w.Wait(4 * time.Minute)
		ws.TryDestroy().Want(1, "1 by the backlog metric")
		w.WantObjects(workerObjects()...)
	})
}

func TestGuardThatCannotLookRefuses(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		mark := w.Mark()
		for _, permission := range []string{"monitoring.timeSeries.list", "pubsub.subscriptions.consume"} {
			deny(w, permission)
			ws.TryDestroy().Want(1, "could not see whether messages wait", permission, "force_destroy")
		}
		mark.WantNoWrites()
	})
}

func TestGuardWatchesAPushSubscriptionByItsMetric(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Config(worker(`push_config { push_endpoint = "https://consumer.example.com/" }`)).Apply()
		publish(w, "order", 2)
		ws.TryDestroy().Want(1, "2 by the backlog metric")
		w.Wait(8 * 24 * time.Hour)
		w.Drain("worker-dlq-sub")
		ws.Destroy()
		w.WantObjects()
	})
}

func TestDeadLetterThatArrivesDuringADestroyStopsIt(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		once(w, "UpdateSubscription", "/worker", func() sandbox.Fault {
			late := &pubsubpb.PublishRequest{Topic: w.TopicPath("worker-dlq"), Messages: []*pubsubpb.PubsubMessage{message("late", "eu")}}
			if _, err := w.Topics.Publish(t.Context(), late); err != nil {
				t.Error(err)
			}
			return sandbox.Fault{}
		})
		ws.TryDestroy().Want(1, "Dead letters are waiting")
		wantBacklog(t, w, "worker-dlq-sub", []string{"late"})
		ws.WantEmptyPlan() // forwarding is back
	})
}

func TestDeadLetterTopicChangeWaitsForTheDeadLetters(t *testing.T) {
	for name, lines := range map[string][]string{
		"worker-dlq-sub": {`dead_letter_topic = "graveyard"`},
		"graveyard-sub":  {`dead_letter_topic = "graveyard"`, `dead_letter_subscription = "graveyard-sub"`},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
				ws.Apply()
				w.Grant(w.SubscriptionPath("worker-dlq-sub"), acctest.Subscriber, consumer)
				dead := deadLetter(t, w, 3)

				mark := w.Mark()
				ws.Config(worker(lines...)).TryApply().Want(1, "Dead letters are waiting", "deadletter replay")
				mark.WantNoWrites()
				wantBacklog(t, w, "worker-dlq-sub", dead)

				w.Drain("worker-dlq-sub")
				ws.Apply()
				mark.WantOrder("CreateSubscription subscriptions/"+name, "SetIamPolicy topics/graveyard", "DeleteTopic topics/worker-dlq")
				w.WantObjects("topics/orders", "topics/graveyard", "subscriptions/worker", "subscriptions/"+name)
				if kept := slices.Contains(w.Members(w.SubscriptionPath(name), acctest.Subscriber), consumer); kept != (name == "worker-dlq-sub") {
					t.Errorf("the reader's grant is kept: %v", kept)
				}
				if !w.Poison("worker", name) {
					t.Error("the pipeline does not forward to the new topic")
				}
				ws.WantEmptyPlan()
			})
		})
	}
}

// Consumers and runbooks know the dead-letter subscription by its name, which must not follow the topic's.
func TestAMissingReaderKeepsItsNameOnANewTopic(t *testing.T) {
	moved := worker(`dead_letter_topic = "graveyard"`)
	for name, lose := range map[string]func(*acctest.World, *acctest.Workspace){
		"by a failed change": func(w *acctest.World, ws *acctest.Workspace) {
			deny(w, "pubsub.subscriptions.create")
			ws.Config(moved).TryApply().Want(1, "pubsub.subscriptions.create")
			deny(w)
		},
		"by hand": func(w *acctest.World, _ *acctest.Workspace) { w.DeleteSubscription("worker-dlq-sub") },
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(_ *testing.T, w *acctest.World, ws *acctest.Workspace) {
				ws.Apply()
				lose(w, ws)
				ws.Config(moved).Apply()
				w.WantObjects("topics/orders", "topics/graveyard", "subscriptions/worker", "subscriptions/worker-dlq-sub")
				ws.WantEmptyPlan()
			})
		})
	}
}

func TestOrphanedDeadLettersAreKeptAndForceIsSavedByAFailedUpdate(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		dead := deadLetter(t, w, 2)
		w.DeleteTopic("worker-dlq")
		ws.TryApply().Want(1, "Dead letters are waiting")
		wantBacklog(t, w, "worker-dlq-sub", dead)

		deny(w, "pubsub.topics.create")
		ws.Config(worker("force_destroy = true")).TryApply().Want(1, "pubsub.topics.create")
		ws.Destroy()
		w.WantObjects()
	})
}

func TestShorterRetentionWarns(t *testing.T) {
	onBoth(t, func(_ *testing.T, _ *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		ws.Config(worker(`message_retention_duration = "8d"`)).Plan().Want(2).WantNot("retention falls")
		ws.Config(worker(`dead_letter_message_retention_duration = "2d"`)).Plan().Want(2, "The retention falls from 31d to 2d")
	})
}

func TestRenameKeepsTheSourceTopic(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		waiting := publish(w, "order", 2)
		renamed := func(lines ...string) string { return strings.Replace(worker(lines...), `"worker"`, `"shipper"`, 1) }

		mark := w.Mark()
		ws.Config(renamed()).TryApply().Want(1, "A new name replaces worker", "Messages are waiting")
		mark.WantNoWrites()
		wantBacklog(t, w, "worker", waiting)

		ws.Config(renamed("force_destroy = true")).Apply()
		if slices.Contains(mark.Writes(), "DeleteTopic topics/orders") {
			t.Error("the source topic was deleted")
		}
		w.WantObjects("topics/orders", "topics/shipper-dlq", "subscriptions/shipper", "subscriptions/shipper-dlq-sub")
		wantOwner(t, w.Topic("orders").Labels, w.Subscription("shipper").Labels["deadletter-pipeline"])
		ws.WantEmptyPlan()

		// The flag that the configuration has now counts, not the one in the state.
		publish(w, "order", 1)
		ws.Config(worker()).TryApply().Want(1, "Messages are waiting")
	})
}

func TestNameThatTurnsOutChangedStopsTheApply(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *acctest.World, ws *acctest.Workspace) {
		config := func(name, trigger string) string {
			return resource("p", "name = terraform_data.name.output", `topic = "orders"`) +
				"resource \"terraform_data\" \"name\" {\n input = \"" + name + "\"\n triggers_replace = \"" + trigger + "\"\n}\n"
		}
		ws.Config(config("worker", "1")).Apply()
		mark := w.Mark()
		ws.Config(config("worker", "2")).Apply().Want(0, "not known until apply")
		ws.Config(config("shipper", "3")).TryApply().Want(1, "Plan again").WantNot("bug in the provider")
		mark.WantNoWrites()
		ws.Apply()
		w.WantObjects("topics/orders", "topics/shipper-dlq", "subscriptions/shipper", "subscriptions/shipper-dlq-sub")
	})
}

func TestReplaceIsGuarded(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		dead := deadLetter(t, w, 2)
		ws.TryApply("-replace="+address).Want(1, "Dead letters are waiting")
		wantBacklog(t, w, "worker-dlq-sub", dead)

		w.Drain("worker-dlq-sub")
		ws.Apply("-replace=" + address)
		if !w.Poison("worker", "worker-dlq-sub") {
			t.Error("the new pipeline does not forward")
		}
		ws.WantEmptyPlan()
	})
}

func TestReplacementThatCouldNotBeCreatedIsRefusedAtPlan(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *acctest.World, ws *acctest.Workspace) {
		w.BuildChain(acctest.DefaultChain("worker", "orders"))
		ws.Import(address, "worker")
		mark := w.Mark()
		ws.TryApply("-replace="+address).Want(1, "manage_topic = false", "manage_dead_letter_topic = false")
		mark.WantNoWrites()
	})
}

func TestCreateBeforeDestroy(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		const lifecycle = "lifecycle { create_before_destroy = true }"
		ws.Config(worker(lifecycle)).Apply()
		waiting := publish(w, "order", 2)
		renamed := func(lines ...string) string { return strings.Replace(worker(lines...), `"worker"`, `"shipper"`, 1) }

		mark := w.Mark()
		ws.TryApply("-replace="+address).Want(1, "never takes over a subscription")
		ws.Config(renamed(lifecycle)).TryApply().Want(1, "belongs to another pipeline", "manage_topic = false")
		mark.WantNoWrites()

		// The new pipeline stands, and the deposed one waits until it is drained.
		ws.Config(renamed(lifecycle, "manage_topic = false")).TryApply().Want(1, "Messages are waiting")
		wantBacklog(t, w, "worker", waiting)
		w.Drain("worker")
		ws.Apply()
		w.WantObjects("topics/orders", "topics/shipper-dlq", "subscriptions/shipper", "subscriptions/shipper-dlq-sub")
		wantOwner(t, w.Topic("orders").Labels, "free")
		ws.WantEmptyPlan()
	})
}
