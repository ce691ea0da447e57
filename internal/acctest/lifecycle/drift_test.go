package lifecycle_test

import (
	"fmt"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
)

// breakage is something done by hand to the pipeline of that name.
type breakage struct {
	name  string
	do    func(w *acctest.World)
	drift string
	order []string // writes of the repair
}

func breakages() []breakage {
	const holding = "dead-topic-dlq-sub-holding-30598472"
	return []breakage{
		{"topic", func(w *acctest.World) { w.DeleteTopic("topic-events") }, "subscription-orphaned topic-missing",
			[]string{"CreateTopic topics/topic-events", "DeleteSubscription subscriptions/topic", "CreateSubscription subscriptions/topic"}},
		{"source", func(w *acctest.World) { w.DeleteSubscription("source") }, "subscription-missing",
			[]string{"CreateSubscription subscriptions/source", "SetIamPolicy subscriptions/source"}},
		{"dead-topic", func(w *acctest.World) { w.DeleteTopic("dead-topic-dlq") }, "dead-letter-subscription-orphaned dead-letter-topic-missing",
			[]string{
				"UpdateSubscription subscriptions/dead-topic", "CreateTopic topics/dead-topic-dlq",
				"CreateSubscription subscriptions/" + holding, "SetIamPolicy topics/dead-topic-dlq",
				"DeleteSubscription subscriptions/dead-topic-dlq-sub", "CreateSubscription subscriptions/dead-topic-dlq-sub",
				"Seek subscriptions/dead-topic-dlq-sub", "DeleteSubscription subscriptions/" + holding,
			}},
		{"reader", func(w *acctest.World) { w.DeleteSubscription("reader-dlq-sub") }, "dead-letter-subscription-missing",
			[]string{"CreateSubscription subscriptions/reader-dlq-sub"}},
		{"publisher", func(w *acctest.World) { w.Revoke(w.TopicPath("publisher-dlq"), acctest.Publisher, w.Agent()) }, "publisher-grant-missing",
			[]string{"SetIamPolicy topics/publisher-dlq"}},
		{"subscriber", func(w *acctest.World) { w.Revoke(w.SubscriptionPath("subscriber"), acctest.Subscriber, w.Agent()) }, "subscriber-grant-missing",
			[]string{"SetIamPolicy subscriptions/subscriber"}},
		{"policy", func(w *acctest.World) { w.UpdateSubscription("policy", &pubsubpb.Subscription{}, "dead_letter_policy") }, "dead-letter-policy-missing",
			[]string{"UpdateSubscription subscriptions/policy"}},
		{"repointed", func(w *acctest.World) {
			w.CreateTopic("elsewhere")
			w.UpdateSubscription("repointed", forwardTo("elsewhere"), "dead_letter_policy")
			w.Revoke(w.SubscriptionPath("repointed"), acctest.Subscriber, w.Agent())
		}, "dead-letter-policy-changed subscriber-grant-missing", []string{"UpdateSubscription subscriptions/repointed", "SetIamPolicy subscriptions/repointed"}},
		{"expiring", func(w *acctest.World) {
			ttl := &pubsubpb.ExpirationPolicy{Ttl: durationpb.New(31 * 24 * time.Hour)}
			w.UpdateSubscription("expiring-dlq-sub", &pubsubpb.Subscription{ExpirationPolicy: ttl}, "expiration_policy")
		}, "dead-letter-subscription-expires", []string{"UpdateSubscription subscriptions/expiring-dlq-sub"}},
		{"several", func(w *acctest.World) {
			w.DeleteSubscription("several-dlq-sub")
			w.Revoke(w.TopicPath("several-dlq"), acctest.Publisher, w.Agent())
			w.UpdateSubscription("several", &pubsubpb.Subscription{}, "dead_letter_policy")
		}, "dead-letter-policy-missing dead-letter-subscription-missing publisher-grant-missing",
			[]string{"CreateSubscription subscriptions/several-dlq-sub", "SetIamPolicy topics/several-dlq", "UpdateSubscription subscriptions/several"}},
		{"last-part", func(w *acctest.World) {
			w.DeleteSubscription("last-part")
			w.DeleteSubscription("last-part-dlq-sub")
			w.DeleteTopic("last-part-dlq")
		}, "dead-letter-subscription-missing dead-letter-topic-missing subscription-missing",
			[]string{"CreateSubscription subscriptions/last-part-dlq-sub", "CreateSubscription subscriptions/last-part"}},
	}
}

func brokenConfig() (config string) {
	for _, b := range breakages() {
		config += pipeline(b.name)
	}
	return config
}

func breakAll(world *acctest.World) {
	for _, b := range breakages() {
		b.do(world)
	}
}

func wantRepaired(t *testing.T, world *acctest.World, mark acctest.Mark) {
	t.Helper()
	for _, b := range breakages() {
		mark.WantOrder(b.order...)
		variant{}.wantServed(t, world, b.name)
		wantPoisonArrives(t, world, b.name, b.name+"-dlq-sub")
	}
}

func TestOneApplyRepairs(t *testing.T) {
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		world := acctest.NewWorld(t)
		var inPlace []plancheck.PlanCheck
		for _, b := range breakages() {
			inPlace = append(inPlace, plancheck.ExpectResourceAction(address(b.name), plancheck.ResourceActionUpdate))
		}
		var mark acctest.Mark
		world.RunCase(t, cli, resource.TestStep{Config: brokenConfig()}, resource.TestStep{
			PreConfig:        func() { breakAll(world); mark = world.Mark() },
			Config:           brokenConfig(),
			ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: inPlace},
			Check:            func(*terraform.State) error { wantRepaired(t, world, mark); return nil },
		})
		world.WantObjects("topics/elsewhere")
	})
}

// This is also the core lifecycle on the oldest Terraform.
func TestPlanNamesWhatIsBroken(t *testing.T) {
	t.Parallel()
	run := func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		world := acctest.NewWorld(t)
		dependent := block(`resource "terraform_data" "dependent"`, "input = [for p in [deadletter_pipeline.several, deadletter_pipeline.topic] : "+
			"[p.id, p.topic_id, p.dead_letter_topic_id, p.dead_letter_subscription_id, p.service_agent, p.retry_window]]") + "\n"
		ws := world.Workspace(cli, brokenConfig()+pipeline("gone")+pipeline("healthy")+dependent)
		ws.Apply()
		breakAll(world)
		world.DeleteSubscription("gone")
		world.DeleteSubscription("gone-dlq-sub")
		world.DeleteTopic("gone-events")
		world.DeleteTopic("gone-dlq")
		want(t, "whether a message is forwarded without the grant", world.Poison("publisher", "publisher-dlq-sub"), false)

		mark := world.Mark()
		plan := ws.Plan()
		plan.Want(2, fmt.Sprintf("1 to add, %d to change, 0 to destroy", len(breakages())),
			"publisher-grant-missing: The service agent lacks roles/pubsub.publisher on publisher-dlq")
		mark.WantNoWrites()
		for _, b := range breakages() {
			want(t, "the drift of "+b.name, drift(plan, b.name), b.drift)
		}
		want(t, "whether a pipeline with no part left is created", plan.Change(address("gone")).Actions.Create(), true)
		plan.Apply()
		wantRepaired(t, world, mark)
		ws.WantEmptyPlan()
		ws.Destroy()
		world.WantObjects("topics/elsewhere")
	}
	acctest.ForEachCLI(t, run)
	t.Run("oldest", func(t *testing.T) { run(t, acctest.OldestTerraform(t)) })
}

func TestNothingExpiresIn32IdleDays(t *testing.T) {
	t.Parallel()
	world := acctest.NewWorld(t)
	ws := world.Workspace(acctest.AnyCLI(t), pipeline("orders"))
	ws.Apply()
	world.CreateSubscription(&pubsubpb.Subscription{Name: "left-at-default", Topic: "orders-dlq"})
	world.Wait(32 * 24 * time.Hour)
	want(t, "whether a subscription at Google's default is gone", world.Subscription("left-at-default") == nil, true)

	world.Publish("orders-events", "poison")
	world.FailAll("orders")
	world.Wait(30 * 24 * time.Hour)
	want(t, "the dead letters", fmt.Sprint(acctest.Payloads(world.Drain("orders-dlq-sub"))), "[poison]")
	ws.WantEmptyPlan()
}
