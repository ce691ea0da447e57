package safety

import (
	"slices"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

func TestLostRepliesDoNotFailTheApply(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		lost := loseEachFirstReply(w)
		ws.Apply()
		waiting := publish(w, "order", 3)
		ws.WantEmptyPlan()

		loseEachFirstReply(w)
		ws.Config(worker(euFilter, consent)).Apply()
		wantBacklog(t, w, "worker", waiting)
		w.WantObjects(workerObjects()...)

		w.Drain("worker")
		loseEachFirstReply(w)
		ws.Destroy()
		w.WantObjects()
		if lost.Load() < 7 {
			t.Errorf("only %d replies of the create were lost", lost.Load())
		}
	})
}

// loseEachFirstReply applies the first of each kind of write to each object, and answers it with an error.
func loseEachFirstReply(w *acctest.World) *atomic.Int32 {
	var lost atomic.Int32
	var seen counter
	w.Sandbox.Intercept(func(call sandbox.Call) sandbox.Fault {
		if call.Write && seen.next(call.Method, call.Resource) == 1 {
			lost.Add(1)
			return sandbox.Fault{When: sandbox.After, Code: codes.Unavailable}
		}
		return sandbox.Fault{}
	})
	return &lost
}

// killAfter runs an apply and kills it once the call has had its effect.
func killAfter(w *acctest.World, ws *acctest.Workspace, method, suffix string) {
	reached, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	once(w, method, suffix, func() sandbox.Fault { return sandbox.Fault{Then: func() { close(reached); <-release }} })
	run := ws.Start("apply", "-auto-approve")
	run.WaitUntil("the call to "+method, func() bool { return isClosed(reached) })
	run.Kill()
}

func TestKilledCreateIsFinishedByTheNextApply(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		killAfter(w, ws, "CreateSubscription", "/worker")
		waiting := publish(w, "order", 2)
		// The configuration may have changed meanwhile, even in what is immutable.
		ws.Config(worker(euFilter)).Apply()
		wantBacklog(t, w, "worker", waiting)
		if labels := w.Subscription("worker").Labels; len(labels) != 1 {
			t.Errorf("the subscription's labels are %v", labels)
		}
		w.WantObjects(workerObjects()...)
		ws.WantEmptyPlan()
	})
}

func TestFinishedPipelineIsImportedAndNeverTakenOver(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		killAfter(w, ws, "UpdateSubscription", "/worker")
		w.Revoke(w.TopicPath("worker-dlq"), acctest.Publisher, w.Agent()) // broken is not unfinished

		mark := w.Mark()
		result := ws.TryApply().Want(1, "import {")
		mark.WantNoWrites()
		if ids := printedImports(result); !slices.Equal(ids, []string{w.SubscriptionPath("worker")}) {
			t.Fatalf("want one import block, got %v", ids)
		}
		ws.Config(worker() + importBlock(address, w.SubscriptionPath("worker"))).Apply()
		ws.WantEmptyPlan()
		ws.Config(worker()).Destroy()
		w.WantObjects()
	})
}

func TestRefusedLateStepRemovesWhatWasMade(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		w.Sandbox.SetStaleReads(2)
		deny(w, "pubsub.subscriptions.setIamPolicy", "monitoring.timeSeries.list")
		ws.TryApply().Want(1, "pubsub.subscriptions.setIamPolicy", "roles/pubsub.admin", "has been removed again")
		w.WantObjects()
		if len(ws.Resources()) > 0 {
			t.Error("a state was saved")
		}

		// What was there before stays, as it was.
		w.Sandbox.SetStaleReads(0)
		w.CreateTopic("orders")
		w.UpdateTopic("orders", &pubsubpb.Topic{Labels: map[string]string{"deadletter-pipeline": "free"}}, "labels")
		ws.TryApply().Want(1, "has been removed again")
		w.WantObjects("topics/orders")
		wantOwner(t, w.Topic("orders").Labels, "free")
	})
}

func TestCreateNeverTakesAStrangersObject(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *acctest.World, ws *acctest.Workspace) {
		w.CreateTopic("orders")
		w.CreateTopic("worker-dlq")
		mark := w.Mark()
		ws.TryApply().Want(1, "manage_topic = false", "manage_dead_letter_topic = false")
		ws.Config(worker("manage_topic = false", "manage_dead_letter_topic = false")).TryApply().
			Want(1, "dead letters vanish", "manage_dead_letter_subscription = true")
		mark.WantNoWrites()
	})
}

func TestInterruptAndTimeoutLeaveAPipelineThatTheNextApplyFinishes(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		hang := func() sandbox.Fault { return sandbox.Fault{When: sandbox.Hang} }
		mark := w.Mark()
		struck := once(w, "SetIamPolicy", "/worker", hang)
		run := ws.Start("apply", "-auto-approve")
		run.WaitUntil("the grant hangs", struck)
		run.Interrupt().Want(1)

		once(w, "SetIamPolicy", "/worker", hang)
		ws.Config(worker(`timeouts { create = "3s" }`)).TryApply().Want(1, "timeouts block ran out")
		if slices.ContainsFunc(mark.Calls(), func(c sandbox.Call) bool { return c.Method == "DeleteSubscription" }) {
			t.Error("a stopped create went on to roll back")
		}

		w.Sandbox.Intercept(nil)
		ws.Config(worker()).Apply()
		if !w.Poison("worker", "worker-dlq-sub") {
			t.Error("the finished pipeline does not forward")
		}
		ws.WantEmptyPlan()
	})
}

func TestApplyFailsOnWhatDoesNotReadBack(t *testing.T) {
	t.Parallel()
	w := acctest.NewWorld(t)
	ws := w.Workspace(acctest.AnyCLI(t), worker())
	ws.Apply()
	topic := w.TopicPath("worker-dlq")
	w.Revoke(topic, acctest.Publisher, w.Agent())
	once(w, "SetIamPolicy", topic, func() sandbox.Fault {
		return sandbox.Fault{Then: func() { // an authoritative policy elsewhere takes the grant away again
			if _, err := w.IAM.SetIamPolicy(t.Context(), &iampb.SetIamPolicyRequest{Resource: topic, Policy: &iampb.Policy{}}); err != nil {
				t.Error(err)
			}
		}}
	})
	ws.TryApply().Want(1, "does not read back as planned", "publisher-grant-missing")
}
