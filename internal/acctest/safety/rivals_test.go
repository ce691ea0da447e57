package safety

import (
	"strings"
	"sync"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

// Two runs from two copies of one state.

func twin(t *testing.T, w *acctest.World, of *acctest.Workspace, config string) *acctest.Workspace {
	t.Helper()
	ws := w.Workspace(of.CLI, config)
	ws.WriteFile("terraform.tfstate", of.ReadFile("terraform.tfstate"))
	ws.Init()
	return ws
}

// pauseAfter starts a run, and holds back the reply to its first call of the method on a name that has the text.
func pauseAfter(w *acctest.World, ws *acctest.Workspace, method, text string, args ...string) (resume func() acctest.Result) {
	reached, release := make(chan struct{}), make(chan struct{})
	var first sync.Once
	w.Sandbox.Intercept(func(call sandbox.Call) (fault sandbox.Fault) {
		if call.Method == method && strings.Contains(call.Resource+"$", text) {
			first.Do(func() { fault.Then = func() { close(reached); <-release } })
		}
		return fault
	})
	run := ws.Start(args...)
	run.WaitUntil("the call to "+method, func() bool { return isClosed(reached) })
	return func() acctest.Result {
		close(release)
		return run.Wait()
	}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestRebuildThatIsOvertakenStops(t *testing.T) {
	for _, at := range []string{"CreateSubscription -holding-", "Seek -holding-", "UpdateSubscription -holding-", "DeleteSubscription /worker$", "Seek /worker$"} {
		for name, rival := range map[string]string{"the same change": worker(euFilter, consent), "no change": worker()} {
			t.Run(at+" by "+name, func(t *testing.T) {
				w, ws := applied(t, worker())
				w.Grant(w.SubscriptionPath("worker"), acctest.Subscriber, consumer)
				waiting := publish(w, "before", 3)
				other := twin(t, w, ws, rival)

				method, text, _ := strings.Cut(at, " ")
				resume := pauseAfter(w, ws.Config(worker(euFilter, consent)), method, text, "apply", "-auto-approve")
				other.Apply()
				waiting = append(waiting, publish(w, "meanwhile", 3)...)
				resume().Want(1)

				wantBacklog(t, w, "worker", waiting)
				wantMembers(t, w, "worker", consumer, w.Agent())
				w.WantObjects(workerObjects()...)
			})
		}
	}
}

func TestTwoRebuildsAtOnceLoseNothing(t *testing.T) {
	w, ws := applied(t, worker())
	waiting := publish(w, "order", 50)
	other := twin(t, w, ws, worker(euFilter, consent))
	first := ws.Config(worker(euFilter, consent)).Start("apply", "-auto-approve")
	other.TryApply()
	first.Wait()

	ws.Apply()
	wantBacklog(t, w, "worker", waiting)
	w.WantObjects(workerObjects()...)
}

func TestDestroyLooksAgainBeforeEachDelete(t *testing.T) {
	t.Run("at a subscription that was rebuilt", func(t *testing.T) {
		w, ws := applied(t, worker())
		other := twin(t, w, ws, worker(euFilter, consent))
		resume := pauseAfter(w, ws, "ListTimeSeries", "", "apply", ws.Plan("-destroy").File())
		other.Apply()
		resume().Want(1, "was recreated or taken over during this run")
		w.WantObjects(workerObjects()...)
	})
	t.Run("at a subscription that was repaired", func(t *testing.T) {
		w, ws := applied(t, worker())
		other := twin(t, w, ws, worker())
		resume := pauseAfter(w, ws, "DeleteSubscription", "/worker$", "destroy", "-auto-approve")
		other.Apply()
		resume().Want(1, "was created again during this run")
		other.WantEmptyPlan()
	})
	t.Run("at a new forwarder", func(t *testing.T) {
		w, ws := applied(t, worker())
		resume := pauseAfter(w, ws, "DeleteSubscription", "/worker$", "destroy", "-auto-approve")
		w.CreateSubscription(&pubsubpb.Subscription{Name: "late", Topic: "orders", DeadLetterPolicy: &pubsubpb.DeadLetterPolicy{DeadLetterTopic: "worker-dlq"}})
		resume().Want(0, "late subscribes to it", "late dead-letters to worker-dlq")
		w.WantObjects("topics/orders", "topics/worker-dlq", "subscriptions/worker-dlq-sub", "subscriptions/late")
		wantOwner(t, w.Subscription("worker-dlq-sub").Labels, "free")
	})
}
