package safety

import (
	"regexp"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
)

func onPayments(lines ...string) string {
	return strings.Replace(worker(append(lines, consent)...), `"orders"`, `"payments"`, 1)
}

func TestEffectsShowWhatAnUpdateDoes(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		step := func(config string, effects ...string) {
			t.Helper()
			mark := w.Mark()
			plan := ws.Config(config).Plan()
			mark.WantNoWrites()
			wantEffects(t, plan, effects...)
			shown := ws.Run("show", plan.File())
			for _, effect := range effects {
				line := regexp.QuoteMeta(strings.Replace(effect, ": ", ": projects/"+acctest.Project+"/", 1))
				if !regexp.MustCompile(`(\+|->) "` + line).MatchString(shown.Stdout) {
					t.Fatalf("the plan does not show %q as new: %s", effect, shown.Stdout)
				}
			}
			elsewhere(t, ws)
			plan.Apply()
			ws.WantEmptyPlan()
			ws.Plan("-refresh-only").Want(0)
		}
		const graveyard = `dead_letter_topic = "graveyard"`
		step(worker())
		step(worker(graveyard), "rebuild: subscriptions/worker-dlq-sub", "delete: topics/worker-dlq")
		step(onPayments(), "rebuild: subscriptions/worker", "delete: topics/orders")
		step(onPayments(euFilter), "rebuild: subscriptions/worker")
		step(onPayments(euFilter, "manage_topic = false"), "release: topics/payments")
		step(onPayments(euFilter, "manage_topic = true"), "take-over: topics/payments")

		w.Grant(w.TopicPath("payments"), acctest.Publisher, consumer)
		step(worker(consent), "rebuild: subscriptions/worker", "leave: topics/payments")
		step(worker(consent, "max_delivery_attempts = 6"))
		w.WantObjects("topics/orders", "topics/payments", "topics/graveyard", "subscriptions/worker", "subscriptions/worker-dlq-sub")
	})
}

func TestCreateShowsThatItTakesOverAFreePart(t *testing.T) {
	w, ws := applied(t, worker())
	w.Grant(w.TopicPath("orders"), acctest.Publisher, consumer)
	ws.Destroy()
	plan := ws.Plan()
	wantEffects(t, plan, "take-over: topics/orders")
	plan.Apply()
}

func TestUsersThatComeOrGoAfterThePlanKeepTheTopic(t *testing.T) {
	theirs := &pubsubpb.Subscription{Name: "theirs", Topic: "orders"}
	t.Run("come", func(t *testing.T) {
		w, ws := applied(t, worker())
		plan := ws.Config(onPayments()).Plan()
		w.CreateSubscription(theirs)
		plan.Apply().Want(0, "theirs subscribes to it")
		wantOwner(t, w.Topic("orders").Labels, "free")
	})
	t.Run("go", func(t *testing.T) {
		w, ws := applied(t, worker())
		w.CreateSubscription(theirs)
		plan := ws.Config(onPayments()).Plan()
		w.DeleteSubscription("theirs")
		plan.Apply().Want(0, "the plan did not show its deletion")
		wantOwner(t, w.Topic("orders").Labels, "free")
	})
}

func TestPlanByAnIdentityThatSeesLessIsAppliedByOneThatSeesMore(t *testing.T) {
	for _, permission := range []string{"pubsub.topics.getIamPolicy", "pubsub.subscriptions.list"} {
		t.Run(permission, func(t *testing.T) {
			w, ws := applied(t, worker())
			deny(w, permission)
			plan := ws.Config(worker(`dead_letter_topic = "graveyard"`)).Plan()
			plan.Want(2)
			deny(w)
			elsewhere(t, ws)
			plan.Apply()
			ws.WantEmptyPlan()
		})
	}
}

func TestUnknownValueThatTurnsOutUnchangedKeepsTheEffects(t *testing.T) {
	onBoth(t, func(_ *testing.T, _ *acctest.World, ws *acctest.Workspace) {
		config := func(trigger string, lines ...string) string {
			return worker(append(lines, "labels = { team = terraform_data.team.output }")...) +
				"resource \"terraform_data\" \"team\" {\n input = \"shop\"\n triggers_replace = \"" + trigger + "\"\n}\n"
		}
		ws.Config(config("1")).Apply()
		ws.Config(config("1", "manage_topic = false")).Apply()
		ws.Config(config("2", "manage_topic = false")).Apply()
		ws.WantEmptyPlan()
	})
}

func TestSharedPartIsClaimedOnlyIfItIsNamed(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		w.BuildChain(acctest.Chain{Topic: "events", Subscription: "theirs", DeadLetterTopic: "shared", DeadLetterSubscription: "shared-sub"})
		const managed = "manage_dead_letter_topic = true\nmanage_dead_letter_subscription = true"
		ws.Config(worker(`dead_letter_topic = "shared"`, "manage_dead_letter_topic = false")).Apply()

		refusal := ws.Config(worker(managed)).Plan().Want(1, "does not name "+w.TopicPath("shared"), "theirs dead-letters to shared")
		named := ws.Config(worker(managed, `dead_letter_topic = "shared"`)).Plan()
		wantEffects(t, named, "take-over: topics/shared", "take-over: subscriptions/shared-sub")

		own := "dead_letter_topic        = \"worker-dlq\"\n  dead_letter_subscription = \"worker-dlq-sub\""
		refusal.Want(1, own)
		ws.Config(worker(managed, own)).Apply()
		wantOwner(t, w.Topic("shared").Labels, "")
		if !w.Poison("worker", "worker-dlq-sub") || !w.Poison("theirs", "shared-sub") {
			t.Error("one of the two does not forward")
		}
	})
}

func providerPolicy(policy string) string {
	return "provider \"deadletter\" {\n deletion_policy = \"" + policy + "\"\n}\n"
}

func TestPreventRefusesAtPlanWhateverWouldDelete(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Config(worker(`deletion_policy = "prevent"`, "force_destroy = true")).Apply()
		// An omitted policy is unchanged.
		ws.Config(worker("force_destroy = true")).WantEmptyPlan()
		const refusal = `deletion_policy = "PREVENT"`
		ws.Plan("-destroy").Want(1, refusal)
		ws.Plan("-replace="+address).Want(1, refusal)
		for _, config := range []string{"", named("shipper"), worker(euFilter, consent), worker(`dead_letter_topic = "graveyard"`)} {
			ws.Config(config).Plan().Want(1, refusal)
		}

		// A repair is no deletion that anyone asked for.
		w.DeleteTopic("orders")
		ws.Config(worker()).Apply()

		ws.Config(worker(`deletion_policy = "DELETE"`)).Apply()
		ws.Destroy()
		w.WantObjects()
	})
}

func TestProvidersPolicyCountsAsItIsNow(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *acctest.World, ws *acctest.Workspace) {
		ws.Apply()
		plan := ws.Config(worker() + providerPolicy("PREVENT")).Plan()
		plan.Want(0)
		ws.Plan("-destroy").Want(1, "The provider block has")
		ws.Config(worker()+providerPolicy("KEEP")).Plan().Want(1, "use DELETE, PREVENT or ABANDON")

		// The resource's own wins, until it is left out.
		ws.Config(worker(`deletion_policy = "PREVENT"`) + providerPolicy("DELETE")).Apply()
		ws.Plan("-destroy").Want(1, "The pipeline has")
		ws.Config(worker() + providerPolicy("PREVENT")).Apply()
		ws.Config(worker() + providerPolicy("DELETE")).Destroy()
		w.WantObjects()
	})
}

func TestAbandonLeavesEverything(t *testing.T) {
	onBoth(t, func(t *testing.T, w *acctest.World, ws *acctest.Workspace) {
		const abandon = `deletion_policy = "ABANDON"`
		ws.Config(worker(abandon)).Apply()
		plan := ws.Config(onPayments(abandon)).Plan()
		wantEffects(t, plan, "rebuild: subscriptions/worker", "leave: topics/orders")
		plan.Apply()
		w.Publish("payments", "waiting")

		mark := w.Mark()
		ws.Destroy().Want(0, "every object stays")
		mark.WantNoWrites()

		ws.Config(onPayments()).Import(address, "worker")
		if got := ws.State(address).Get("deletion_policy").String(); got != "ABANDON" {
			t.Errorf("the import found the policy %s", got)
		}
		plan = ws.Config(named("shipper", abandon)).Plan()
		wantEffects(t, plan, "take-over: topics/orders",
			"leave: subscriptions/worker", "leave: topics/payments", "leave: topics/worker-dlq", "leave: subscriptions/worker-dlq-sub")
		plan.Apply()
		wantBacklog(t, w, "worker", []string{"waiting"})
	})
}
