package safety

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

func shipperObjects() []string {
	return []string{"topics/orders", "topics/shipper-dlq", "subscriptions/shipper", "subscriptions/shipper-dlq-sub"}
}

// publishAtEachCall publishes a message ahead of each of the provider's calls, until stop is called for their payloads.
func publishAtEachCall(t *testing.T, w *acctest.World) (stop func() []string) {
	var mu sync.Mutex
	var sent []string
	w.Sandbox.Intercept(func(sandbox.Call) sandbox.Fault {
		mu.Lock()
		defer mu.Unlock()
		payload := fmt.Sprintf("meanwhile-%04d", len(sent))
		request := &pubsubpb.PublishRequest{Topic: w.TopicPath("orders"), Messages: []*pubsubpb.PubsubMessage{message(payload, "eu")}}
		if _, err := w.Topics.Publish(context.Background(), request); err != nil {
			t.Error(err)
		}
		sent = append(sent, payload)
		return sandbox.Fault{}
	})
	return func() []string {
		w.Sandbox.Intercept(nil)
		mu.Lock()
		defer mu.Unlock()
		return sent
	}
}

func wantGeneration(t *testing.T, ws *acctest.Workspace, want string) {
	t.Helper()
	if got := ws.State(address).Get("subscription_generation").String(); got != want {
		t.Fatalf("the generation is %s, want %s", got, want)
	}
}

func TestRenameWhilePublishingLosesNothing(t *testing.T) {
	lagging(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		w.Grant(w.SubscriptionPath("worker"), acctest.Subscriber, consumer)
		waiting := publish(w, "order", 20)
		hide(t, w, "worker", false)
		w.Wait(catchUp)

		plan := ws.Config(named("shipper")).Plan()
		plan.Want(2, "restart them with the new one")
		if !plan.Change(address).Actions.DestroyBeforeCreate() {
			t.Fatalf("want a replacement: %s", plan)
		}
		wantEffects(t, plan, "delete: subscriptions/worker", "delete: subscriptions/worker-dlq-sub", "delete: topics/worker-dlq")

		elsewhere(t, ws)
		mark, stop := w.Mark(), publishAtEachCall(t, w)
		plan.Apply()
		wantBacklog(t, w, "shipper", append(stop(), waiting...))
		mark.WantOrder("CreateSubscription subscriptions/shipper", "Seek subscriptions/shipper", "SetIamPolicy subscriptions/shipper",
			"DeleteSubscription subscriptions/worker")
		wantMembers(t, w, "shipper", consumer, w.Agent())
		w.WantObjects(shipperObjects()...)
		wantOwner(t, w.Topic("orders").Labels, w.Subscription("shipper").Labels["deadletter-pipeline"])
		ws.WantEmptyPlan()
	})
}

func TestRenameLeavesDeadLetterPartsWhoseNamesStay(t *testing.T) {
	lagging(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		const fixed = `dead_letter_topic = "graveyard"`
		ws.Config(worker(fixed, "alert {}")).Apply()
		dead := deadLetter(t, w, 2)
		ws.Config(named("shipper", fixed, "alert {}")).Apply().Want(0, "delete: projects/test-project/alertPolicies/")
		wantBacklog(t, w, "graveyard-sub", dead)
		w.WantObjects("topics/orders", "topics/graveyard", "subscriptions/shipper", "subscriptions/graveyard-sub")
		ws.WantEmptyPlan()
	})
}

func TestRenameThatWouldLoseMessagesIsRefusedWithItsStateKept(t *testing.T) {
	lagging(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		dead := deadLetter(t, w, 2)
		refusal := ws.Config(named("shipper")).Plan().Want(1, "Dead letters are waiting")
		runPrinted(t, w, refusal, "replay")

		mark := w.Mark()
		ws.Config(named("shipper", filter(`attributes.region = "ue"`))).TryApply().Want(1, "do not pass the new filter", "Nothing was changed")
		wantUntouched(t, mark)
		ws.Config(worker()).WantEmptyPlan()

		ws.Config(named("shipper")).Apply()
		wantBacklog(t, w, "shipper", dead)
	})
}

func TestFailedRenameIsFinishedUnderEitherName(t *testing.T) {
	for _, failed := range []string{"CreateTopic /shipper-dlq", "Seek /shipper", "DeleteSubscription /worker", "DeleteTopic /worker-dlq"} {
		for name, objects := range map[string][]string{"worker": workerObjects(), "shipper": shipperObjects()} {
			t.Run(failed+" then "+name, func(t *testing.T) {
				w, ws := applied(t, worker())
				w.Grant(w.SubscriptionPath("worker"), acctest.Subscriber, consumer)
				waiting := publish(w, "before", 3)
				method, suffix, _ := strings.Cut(failed, " ")
				failOnce(w, method, suffix)
				ws.Config(named("shipper")).TryApply().Want(1, "with this configuration or the one before")
				waiting = append(waiting, publish(w, "meanwhile", 3)...)

				ws.Config(named(name)).Apply()
				wantBacklog(t, w, name, waiting)
				wantMembers(t, w, name, consumer, w.Agent())
				w.WantObjects(objects...)
				wantGeneration(t, ws, "2")
				ws.WantEmptyPlan()
			})
		}
	}
}

func TestReplaceRebuildsOnlyTheSubscription(t *testing.T) {
	lagging(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Config(worker(`topic_message_retention_duration = "2d"`, `kms_key_name = "projects/p/locations/l/keyRings/r/cryptoKeys/k"`)).Apply()
		w.Grant(w.TopicPath("orders"), acctest.Publisher, consumer)
		w.Grant(w.SubscriptionPath("worker"), acctest.Subscriber, consumer)
		dead := deadLetter(t, w, 2)
		waiting := publish(w, "order", 3)
		w.Wait(catchUp)

		for _, generation := range []string{"2", "3"} {
			plan := ws.Plan("-replace=" + address)
			wantEffects(t, plan, "rebuild: subscriptions/worker")
			if got := plan.Change(address).After.Get("subscription_generation").String(); got != generation {
				t.Fatalf("the plan has the generation %s", got)
			}
			ws.Run("show", plan.File()).Want(0, "~ effects", "rebuild: "+w.SubscriptionPath("worker"), "need a restart")

			elsewhere(t, ws)
			mark := w.Mark()
			plan.Apply()
			mark.WantOrder("DeleteSubscription subscriptions/worker", "CreateSubscription subscriptions/worker")
			for _, write := range mark.Writes() {
				if strings.HasSuffix(write, "/orders") || strings.Contains(write, "/worker-dlq") {
					t.Errorf("another part was touched: %s", write)
				}
			}
			wantGeneration(t, ws, generation)
		}
		wantBacklog(t, w, "worker", waiting)
		wantBacklog(t, w, "worker-dlq-sub", dead)
		wantMembers(t, w, "worker", consumer, w.Agent())
		w.WantObjects(workerObjects()...)
		ws.WantEmptyPlan()
	})
}

func TestReplacementThatCouldNotBeCreatedIsRefusedAtPlan(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *acctest.World, ws *acctest.Workspace) {
		w.BuildChain(acctest.DefaultChain("worker", "orders"))
		ws.Import(address, "worker")
		w.CreateTopic("graveyard")
		const graveyard = `dead_letter_topic = "graveyard"`
		ws.Config(worker(graveyard, "manage_dead_letter_topic = true")).Plan("-replace="+address).Want(1, "manage_dead_letter_topic = false")

		mark := w.Mark()
		ws.Config(worker()).Apply("-replace=" + address)
		mark.WantOrder("DeleteSubscription subscriptions/worker", "CreateSubscription subscriptions/worker")
		w.WantObjects(append(workerObjects(), "topics/graveyard")...)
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
		ws.Config(config("shipper", "3")).Plan("-replace="+address).Want(1, "not known until apply", "-target")
		ws.TryApply().Want(1, "Plan again").WantNot("bug in the provider")
		mark.WantNoWrites()
		ws.Apply()
		w.WantObjects(shipperObjects()...)
	})
}

func TestNewAddressIsRefusedAtPlanUntilItIsMoved(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		waiting := publish(w, "order", 2)
		w.Sandbox.SetMetricLag(day) // so that the old address's destroy is not what refuses
		const moved = "moved {\n from = deadletter_pipeline.p\n to = deadletter_pipeline.q\n}\n"
		readdressed := func(name string) string { return strings.Replace(named(name), `"p"`, `"q"`, 1) }

		mark := w.Mark()
		ws.Config(readdressed("worker")).Plan().Want(1, "add a moved block")
		ws.Config(readdressed("shipper")).Plan().Want(1, "add a moved block")
		// Nor does the note of a replacement that was planned and never applied let it through.
		ws.Config(named("shipper")).Plan().Want(2)
		ws.Config(readdressed("shipper")).Plan().Want(1, "a moved block")
		mark.WantNoWrites()

		ws.Config(readdressed("shipper") + moved).Apply()
		wantBacklog(t, w, "shipper", waiting)
	})
}

func TestTaintedPipelineIsRefusedAtPlanUntilItIsUntainted(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		waiting := publish(w, "order", 2)
		ws.Run("taint", address).Want(0)
		ws.Plan().Want(1, "terraform untaint", "-replace")
		ws.Run("untaint", address).Want(0)
		ws.Apply("-replace=" + address)
		wantBacklog(t, w, "worker", waiting)
	})
}

// inheritsCreateBeforeDestroy is a dependent whose flag Terraform passes on to the pipeline.
const inheritsCreateBeforeDestroy = `resource "terraform_data" "consumer" {
  triggers_replace = deadletter_pipeline.p.subscription_generation
  lifecycle { create_before_destroy = true }
}
`

func TestInheritedCreateBeforeDestroyWorks(t *testing.T) {
	lagging(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Config(worker() + inheritsCreateBeforeDestroy).Apply()
		w.Grant(w.SubscriptionPath("worker"), acctest.Subscriber, consumer)
		waiting := publish(w, "order", 2)
		w.Wait(catchUp)

		plan := ws.Plan("-replace=" + address)
		if !plan.Change(address).Actions.CreateBeforeDestroy() {
			t.Fatalf("the flag was not inherited: %s", plan)
		}
		plan.Apply()
		wantBacklog(t, w, "worker", waiting)
		w.WantObjects(workerObjects()...)
		wantGeneration(t, ws, "2")

		ws.Config(named("shipper") + inheritsCreateBeforeDestroy).Apply()
		wantBacklog(t, w, "shipper", waiting)
		wantMembers(t, w, "shipper", consumer, w.Agent())
		w.WantObjects(shipperObjects()...)
		ws.WantEmptyPlan()
	})
}

// The deposed object has the same name as the pipeline that is in service.
func TestDeposedPipelineThatOutlivesItsApplyDeletesNothing(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *acctest.World, ws *acctest.Workspace) {
		failing := strings.Replace(inheritsCreateBeforeDestroy, "lifecycle", "provisioner \"local-exec\" { command = \"test ! -e broken\" }\n  lifecycle", 1)
		ws.Config(worker() + failing).Apply()
		ws.WriteFile("broken", "")
		ws.TryApply("-replace="+address).Want(1, "local-exec")
		ws.Config(worker()).Apply().Want(0, "deposed")
		w.WantObjects(workerObjects()...)
		ws.WantEmptyPlan()
	})
}

func TestTriggerWithANewSubscriptionGetsItsChainFirst(t *testing.T) {
	lagging(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		attached := func(name string) string {
			return resource("p", fmt.Sprintf("name = %q", name), "manage_subscription = false")
		}
		w.CreateTopic("orders")
		w.CreateSubscription(&pubsubpb.Subscription{Name: "worker", Topic: "orders"})
		ws.Config(attached("worker")).Apply()
		dead := deadLetter(t, w, 2)
		w.DeleteSubscription("worker")
		w.CreateSubscription(&pubsubpb.Subscription{Name: "shipper", Topic: "orders"})

		refusal := ws.Config(attached("shipper")).TryApply().Want(1, "Dead letters are waiting")
		if !w.Poison("shipper", "shipper-dlq-sub") {
			t.Fatal("the new subscription does not forward")
		}
		runPrinted(t, w, refusal, "replay")
		if got := acctest.Payloads(w.Drain("shipper")); !slices.Equal(got, dead) {
			t.Fatalf("the consumer got %v", got)
		}
		ws.Apply()
		w.WantObjects(shipperObjects()...)
		ws.WantEmptyPlan()
	})
}
