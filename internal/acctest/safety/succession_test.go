package safety

import (
	"fmt"
	"testing"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
)

// What a successor may take, and what it has to keep, beyond the messages of a replacement that goes well.

func TestReplacementThatIsFinishedLaterChecksAShorterRetention(t *testing.T) {
	w, ws := applied(t, worker())
	waiting := publish(w, "order", 2)
	w.Wait(2 * time.Hour)
	failOnce(w, "CreateSubscription", "/worker")
	ws.TryApply("-replace=" + address).Want(1)

	ws.Config(worker(`message_retention_duration = "1h"`)).TryApply().Want(1, "Messages older than 1h")
	ws.Config(worker()).Apply()
	wantBacklog(t, w, "worker", waiting)
}

func TestSuccessorGetsItsLongerRetentionBeforeItsMessages(t *testing.T) {
	const short = `message_retention_duration = "1h"`
	for name, change := range map[string][]string{"worker": {short, euFilter, consent}, "shipper": {short}} {
		t.Run(name, func(t *testing.T) {
			w, ws := applied(t, worker())
			waiting := publish(w, "order", 2)
			failOnce(w, "Seek", "/"+name)
			ws.Config(named(name, change...)).TryApply().Want(1)
			w.Wait(2 * time.Hour)

			ws.Config(named(name, change[1:]...)).Apply()
			wantBacklog(t, w, name, waiting)
		})
	}
}

func TestRenameOntoAnotherPipelineIsRefusedAtPlan(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *acctest.World, ws *acctest.Workspace) {
		counted := func(names string) string {
			return resource("p", fmt.Sprintf("count = length(%s)", names), fmt.Sprintf("name = %s[count.index]", names),
				`topic = "orders"`, "manage_topic = false")
		}
		w.CreateTopic("orders")
		ws.Config(counted(`["first", "second"]`)).Apply()
		for _, names := range []string{`["second"]`, `["second", "first"]`, `["second", "third"]`} {
			ws.Config(counted(names)).Plan().Want(1, "never takes over a subscription", "moved block")
		}

		moves := fmt.Sprintf("moved {\n  from = %s[1]\n  to = deadletter_pipeline.q\n}\n", address)
		ws.Config(resource("q", `name = "second"`, `topic = "orders"`) + moves).Apply()
		w.WantObjects("topics/orders", "topics/second-dlq", "subscriptions/second", "subscriptions/second-dlq-sub")
	})
}

func TestReplacementThatCannotWorkNamesTheCause(t *testing.T) {
	_, ws := applied(t, worker())
	ws.Config(named("shipper", `dead_letter_subscription = "worker"`)).Plan().Want(1, "messages are of different kinds")
	ws.Config(worker(`deletion_policy = "ABANDON"`)).Plan("-replace="+address).Want(1, `set deletion_policy to "DELETE"`)
}

func TestReplacementKeepsWhatOmittedArgumentsStandFor(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		w.CreateTopic("orders")
		ws.Config(worker("manage_topic = false", `dead_letter_topic = "graveyard"`, `dead_letter_subscription = "digger"`)).Apply()
		dead := deadLetter(t, w, 2)

		plan := ws.Config(worker()).Plan("-replace=" + address)
		wantEffects(t, plan, "rebuild: subscriptions/worker")
		elsewhere(t, ws)
		plan.Apply()

		failOnce(w, "DeleteSubscription", "/worker")
		ws.Config(named("shipper")).TryApply().Want(1)
		elsewhere(t, ws)
		ws.Apply()
		w.WantObjects("topics/orders", "topics/graveyard", "subscriptions/shipper", "subscriptions/digger")
		wantBacklog(t, w, "digger", dead)
		wantOwner(t, w.Topic("orders").Labels, "")
		ws.WantEmptyPlan()
	})
}

func TestDeadLetterSubscriptionPassesItsMembersToItsNewName(t *testing.T) {
	w, ws := applied(t, worker())
	w.Grant(w.SubscriptionPath("worker-dlq-sub"), acctest.Subscriber, consumer)
	ws.Config(named("shipper")).Apply()
	wantMembers(t, w, "shipper-dlq-sub", consumer)
	ws.Config(named("shipper", `dead_letter_subscription = "digger"`)).Apply()
	wantMembers(t, w, "digger", consumer)
}

func TestMembersThatChangeDuringAnUnfinishedRenameEndAsTheyLastWere(t *testing.T) {
	const late = "user:late@example.com"
	w, ws := applied(t, worker())
	w.Grant(w.SubscriptionPath("worker"), acctest.Subscriber, consumer)
	failOnce(w, "DeleteSubscription", "/worker")
	ws.Config(named("shipper")).TryApply().Want(1)
	w.Revoke(w.SubscriptionPath("worker"), acctest.Subscriber, consumer)
	w.Grant(w.SubscriptionPath("worker"), acctest.Subscriber, late)

	ws.Config(named("shipper", "enable_message_ordering = true")).Apply()
	wantMembers(t, w, "shipper", late, w.Agent())
}
