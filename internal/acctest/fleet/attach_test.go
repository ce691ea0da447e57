package fleet_test

import (
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
)

const trigger = "eventarc-europe-west1-orders-sub-123"

// pushedByItsOwner gives a subscription the settings of a trigger's.
func pushedByItsOwner(sub *pubsubpb.Subscription) {
	sub.AckDeadlineSeconds, sub.MessageRetentionDuration = 600, durationpb.New(24*time.Hour)
	sub.Labels = map[string]string{"goog-eventarc": ""}
	sub.RetryPolicy = &pubsubpb.RetryPolicy{MinimumBackoff: durationpb.New(20 * time.Second), MaximumBackoff: durationpb.New(300 * time.Second)}
	sub.PushConfig = &pubsubpb.PushConfig{
		PushEndpoint: "https://orders.example.com/?__GCP_CloudEventsMode=CUSTOM_PUBSUB",
		AuthenticationMethod: &pubsubpb.PushConfig_OidcToken_{
			OidcToken: &pubsubpb.PushConfig_OidcToken{ServiceAccountEmail: "invoker@test-project.iam.gserviceaccount.com"},
		},
	}
}

func wantOnlyPoliciesWritten(t *testing.T, w *acctest.World, mark acctest.Mark) {
	t.Helper()
	for _, call := range mark.Calls() {
		if call.Write && call.Resource == w.SubscriptionPath(trigger) && call.Method != "SetIamPolicy" &&
			(len(call.Mask) == 0 || slices.ContainsFunc(call.Mask, func(path string) bool { return path != "dead_letter_policy" && path != "retry_policy" })) {
			t.Errorf("the owner's subscription got %s %v", call.Method, call.Mask)
		}
	}
}

func TestAttachLeavesTheOwnersSettingsAlone(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		w := acctest.NewWorld(t)
		subscribe(w, trigger, "orders", "", pushedByItsOwner)
		w.Publish("orders", "waiting")
		owners, mark := settings(w), w.Mark()
		ws := w.Workspace(cli, `
resource "terraform_data" "trigger" { input = "`+w.SubscriptionPath(trigger)+`" }
resource "deadletter_pipeline" "p" {
  name                  = terraform_data.trigger.output
  manage_subscription   = false
  dead_letter_topic     = "orders-dlq"
  max_delivery_attempts = 10
}`)
		plan := ws.Plan()
		plan.Want(2, "name = (known after apply)")
		plan.Apply()
		ws.WantEmptyPlan()
		wantFindings(t, audit(w, quietAdvice))
		if got := w.Subscription(trigger).GetDeadLetterPolicy().GetMaxDeliveryAttempts(); got != 10 {
			t.Errorf("%d attempts, want 10", got)
		}

		// The owner changes its own settings, which is no drift, and then drops the policy, which is.
		owners[trigger].PushConfig.PushEndpoint = "https://orders-v2.example.com/"
		w.UpdateSubscription(trigger, owners[trigger], "push_config")
		ws.WantEmptyPlan()
		w.UpdateSubscription(trigger, &pubsubpb.Subscription{}, "dead_letter_policy")
		plan = ws.Plan()
		plan.Want(2, "dead-letter-policy-missing")
		plan.Apply()
		wantFindings(t, audit(w, quietAdvice))

		ws.Destroy()
		wantSettings(t, w, owners)
		w.WantObjects("topics/orders", "subscriptions/"+trigger)
		wantOnlyPoliciesWritten(t, w, mark)
		if got := len(w.Sandbox.Backlog(w.SubscriptionPath(trigger))); got != 1 {
			t.Errorf("%d messages wait, want 1", got)
		}
	})
}

func TestAttachRefusals(t *testing.T) {
	t.Parallel()
	w := acctest.NewWorld(t)
	config := func(more string) string {
		return "resource \"deadletter_pipeline\" \"p\" {\n name = \"" + trigger + "\"\n manage_subscription = false\n" + more + "\n}\n"
	}
	mark, ws := w.Mark(), w.Workspace(acctest.AnyCLI(t), config(""))
	ws.TryApply().Want(1, "does not exist", "Have its owner create it first")
	ws.Config(config("ack_deadline_seconds = 30")).Plan().Want(1, "ack_deadline_seconds", "manage_subscription")
	subscribe(w, trigger, "orders", "dead", pushedByItsOwner)
	ws.Config(config("")).TryApply().Want(1, "has a dead-letter policy already", "import {")
	mark.WantNoWrites()
}

func TestAdoptAttachesToATrigger(t *testing.T) {
	t.Parallel()
	for name, deadLetterTopic := range map[string]string{"without a policy": "", "with a policy": "dead"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := acctest.NewWorld(t)
			subscribe(w, trigger, "orders", deadLetterTopic, pushedByItsOwner)
			want, mark := settings(w), w.Mark()
			ws, printed := adopt(t, w, acctest.AnyCLI(t), "--all")
			printed.Want(0, "manage_subscription = false").WantNot("push_endpoint")
			wantFindings(t, audit(w, quietAdvice))
			ws.Destroy()
			want[trigger].DeadLetterPolicy = nil
			wantSettings(t, w, want)
			wantOnlyPoliciesWritten(t, w, mark)
		})
	}
}

// The sandbox has no Eventarc, so the example is planned and not applied.
func TestEventarcExamplePlans(t *testing.T) {
	t.Parallel()
	w := acctest.NewWorld(t)
	ws := googleWorkspace(w, acctest.AnyCLI(t))
	ws.Config(readFile(t, acctest.Root(), "examples", "eventarc", "main.tf")).
		Plan("-var=region=europe-west1", "-var=service=orders", "-var=service_account=invoker@example.com").Want(2, "3 to add")
}
