package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
)

func TestCheckExamples(t *testing.T) {
	t.Parallel()
	example := func(name string) string {
		return readFile(t, acctest.Root(), "examples", "data-sources", name, "data-source.tf")
	}
	config := example("deadletter_audit") + example("deadletter_pipeline")
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		w := acctest.NewWorld(t)
		w.BuildChain(acctest.DefaultChain("orders-worker", "orders"))
		mark, ws := w.Mark(), w.Workspace(cli, config)
		ws.Apply().WantNot("Warning")

		w.Publish("orders", "poison")
		w.FailAll("orders-worker")
		w.Revoke(w.TopicPath("orders-worker-dlq"), acctest.Publisher, w.Agent())
		ws.Apply().Want(0, "publisher-grant-missing: The service agent lacks", "Dead letters are waiting")
		mark.WantNoWrites()
	})
}

func TestDataSources(t *testing.T) {
	t.Parallel()
	w := acctest.NewWorld(t)
	w.BuildChain(acctest.Chain{Topic: "orders", Subscription: "worker", DeadLetterTopic: "dead", DeadLetterSubscription: "keeper"})
	w.Revoke(w.SubscriptionPath("worker"), acctest.Subscriber, w.Agent())
	w.Publish("orders", "one", "two")
	subscribe(w.In("far-project"), "plain", "events", "")
	ws := w.Workspace(acctest.AnyCLI(t), `
data "deadletter_audit" "all" {
  other_projects = ["far-project"]
  ignore         = ["alert-missing", "no-backoff", "subscription-expires"]
}
data "deadletter_pipeline" "worker" { name = "worker" }
data "deadletter_pipeline" "plain" {
  name    = "plain"
  project = "far-project"
}`)
	ws.Apply()
	var found []entry
	ws.State("data.deadletter_audit.all").Get("findings").Decode(&found)
	if diff := cmp.Diff(audit(w, "test-project", "far-project", quietAdvice), found); diff != "" {
		t.Errorf("findings (-command +data source):\n%s", diff)
	}
	for address, want := range map[string]map[string]string{
		"data.deadletter_audit.all": {"error_count": "1", "warning_count": "1", "subscription_count": "3"},
		"data.deadletter_pipeline.worker": {
			"id": w.SubscriptionPath("worker"), "topic_id": w.TopicPath("orders"), "dead_letter_topic_id": w.TopicPath("dead"),
			"dead_letter_subscription_id": w.SubscriptionPath("keeper"), "max_delivery_attempts": "5", "retry_window.max_seconds": "0",
			"backlog": "2", "dead_letter_backlog": "0", "error_count": "1", "findings.0.code": "subscriber-grant-missing",
		},
		"data.deadletter_pipeline.plain": {
			"dead_letter_topic_id": "null", "dead_letter_subscription_id": "null", "retry_window": "null", "dead_letter_backlog": "null",
			"findings.0.code": "dead-letter-policy-missing",
		},
	} {
		state := ws.State(address)
		for path, value := range want {
			if got := state.Get(path).String(); got != value {
				t.Errorf("%s.%s is %s, want %s", address, path, got, value)
			}
		}
	}

	w.Sandbox.Authorize(func(permission, _ string) bool { return !strings.HasPrefix(permission, "monitoring.") })
	ws.Apply().Want(0, "The backlog of worker is not known", "monitoring.timeSeries.list")
	if got := ws.State("data.deadletter_pipeline.worker").Get("backlog"); !got.IsNull() {
		t.Errorf("an unread backlog is %s", got)
	}
	ws.Config(`data "deadletter_pipeline" "p" { name = "absent" }`).Plan().Want(1, "absent does not exist")
	ws.Config(`data "deadletter_audit" "a" { ignore = ["no-backof"] }`).Run("validate").Want(1, "is not a finding's code")
}

func TestQueryGeneratesPipelines(t *testing.T) {
	t.Parallel()
	w := acctest.NewWorld(t)
	w.BuildChain(acctest.DefaultChain("healthy", "orders"))
	w.BuildChain(acctest.DefaultChain("broken", "orders"))
	w.DeleteSubscription("broken-dlq-sub")
	w.BuildChain(acctest.DefaultChain("orphan", "doomed"))
	w.DeleteTopic("doomed")
	subscribe(w, "plain", "orders", "")
	ws := w.Workspace(acctest.AnyCLI(t, acctest.Query), "")
	ws.WriteFile("main.tfquery.hcl", readFile(t, acctest.Root(), "examples", "list-resources", "deadletter_pipeline", "list-resource.tfquery.hcl"))
	mark := w.Mark()
	ws.Run("query", "-generate-config-out=found.tf").Want(0, "name=healthy", "name=broken", "orphan is left out").WantNot("plain", "dlq-sub")
	mark.WantNoWrites()
	plan := ws.Plan()
	plan.Want(2, "2 to import, 0 to add, 1 to change, 0 to destroy")
	plan.Apply()
	ws.WantEmptyPlan()
	wantFindings(t, audit(w, quietAdvice), "orphan subscription-orphaned", "plain dead-letter-policy-missing")

	for i := range 100 {
		subscribe(w, fmt.Sprint("more", i), "orders", "")
	}
	ws.WriteFile("main.tfquery.hcl", "list \"deadletter_pipeline\" \"all\" {\n provider = deadletter\n config { all = true }\n}")
	ws.Run("query").Want(0, "name=more0", "There are 103, and the limit is 100")
}
