package acctest_test

import (
	"slices"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

const (
	address = "deadletter_pipeline.orders"
	config  = `
resource "deadletter_pipeline" "orders" {
  name  = "worker"
  topic = "orders"
}

output "id" {
  value = deadletter_pipeline.orders.id
}
`
)

func TestWorkspaceDrivesTheProvider(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, driveProvider)
	t.Run("oldest", func(t *testing.T) { driveProvider(t, acctest.OldestTerraform(t)) })
}

func driveProvider(t *testing.T, cli acctest.CLI) {
	t.Parallel()
	w := acctest.NewWorld(t)
	ws, mark := w.Workspace(cli, config), w.Mark()

	plan := ws.Plan()
	plan.Want(2, "Plan: 1 to add")
	mark.WantNoWrites()
	if change := plan.Change(address); !change.Actions.Create() || change.After.Get("name").String() != "worker" {
		t.Errorf("planned %v of %s", change.Actions, change.After)
	}

	plan.Apply()
	ws.WantEmptyPlan()
	if id := ws.Output("id").String(); id != w.SubscriptionPath("worker") {
		t.Errorf("id = %s", id)
	}
	if attempts := ws.State(address).Get("max_delivery_attempts").String(); attempts != "5" {
		t.Errorf("max_delivery_attempts = %s", attempts)
	}
	if !w.Poison("worker", "worker-dlq-sub") {
		t.Error("the poison message did not arrive")
	}

	ws.Destroy()
	w.WantObjects()
}

func TestKillEndsTheProviderToo(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		w := acctest.NewWorld(t)
		w.Sandbox.Intercept(func(call sandbox.Call) sandbox.Fault {
			if call.Write {
				return sandbox.Fault{When: sandbox.Hang}
			}
			return sandbox.Fault{}
		})
		ws, mark := w.Workspace(cli, config), w.Mark()

		apply := ws.Start("apply", "-auto-approve")
		apply.WaitUntil("the first write", func() bool { return len(mark.Writes()) > 0 })
		apply.Kill().Want(-1)
		acctest.Eventually(t, "the provider hangs up", func() bool {
			return !slices.ContainsFunc(mark.Calls(), func(call sandbox.Call) bool { return call.Write && call.Code == codes.OK })
		})
		w.WantObjects()
	})
}

func TestProgramsInheritNothing(t *testing.T) {
	t.Setenv("GOOGLE_CREDENTIALS", "inherited")
	t.Setenv("HOME", "inherited")
	acctest.NewProgram(t, "env").Run().Want(0, "GCE_METADATA_HOST=127.0.0.1:").WantNot("=inherited")
}

func TestVersionReachesTheCommand(t *testing.T) {
	acctest.NewWorld(t).Deadletter().Run("version").Want(0, "deadletter "+acctest.Version)
}
