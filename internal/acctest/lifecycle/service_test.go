package lifecycle_test

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

func count(mark acctest.Mark, match func(sandbox.Call) bool) int {
	return len(slices.DeleteFunc(mark.Calls(), func(call sandbox.Call) bool { return !match(call) }))
}

func method(name string) func(sandbox.Call) bool {
	return func(call sandbox.Call) bool { return call.Method == name }
}

// strikeOnce fails the first call that matches, for each method and object.
func strikeOnce(world *acctest.World, fault sandbox.Fault, match func(sandbox.Call) bool) {
	var struck sync.Map
	world.Sandbox.Intercept(func(call sandbox.Call) sandbox.Fault {
		if _, again := struck.LoadOrStore(call.Method+call.Resource, true); again || !match(call) {
			return sandbox.Fault{}
		}
		return fault
	})
}

func TestCreateOutlastsTheService(t *testing.T) {
	t.Parallel()
	every := func(sandbox.Call) bool { return true }
	for name, c := range map[string]struct {
		arrange func(*acctest.World)
		met     codes.Code // proof that the trouble was met
	}{
		"no agent yet": {func(w *acctest.World) { w.Sandbox.SetProject(sandbox.Project{ID: w.Project, AgentMissing: true}) }, codes.InvalidArgument},
		"stale reads":  {func(w *acctest.World) { w.Sandbox.SetStaleReads(3) }, codes.NotFound},
		"outages":      {func(w *acctest.World) { strikeOnce(w, sandbox.Fault{Code: codes.Unavailable}, every) }, codes.Unavailable},
		"lost replies": {func(w *acctest.World) { strikeOnce(w, sandbox.Fault{When: sandbox.After}, every) }, codes.AlreadyExists},
		"quota":        {func(w *acctest.World) { w.Sandbox.SetQuota(10); liftQuotaWhenMet(w) }, codes.ResourceExhausted},
		"hanging IAM": {func(w *acctest.World) {
			strikeOnce(w, sandbox.Fault{When: sandbox.Hang}, method("SetIamPolicy"))
		}, codes.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world := acctest.NewWorld(t)
			c.arrange(world)
			mark := world.Mark()
			ws := world.Workspace(acctest.AnyCLI(t), pipeline("orders")+pipeline("refunds"))
			ws.Apply().WantNot("Warning")
			// The server may see a caller's deadline as a cancellation.
			if count(mark, func(call sandbox.Call) bool {
				return call.Code == c.met || c.met == codes.DeadlineExceeded && call.Code == codes.Canceled
			}) == 0 {
				t.Errorf("no call was answered with %s", c.met)
			}
			variant{}.wantServed(t, world, "orders")
			variant{}.wantServed(t, world, "refunds")
			ws.WantEmptyPlan()
		})
	}
}

// liftQuotaWhenMet stands for the next minute, after a few calls have been refused.
func liftQuotaWhenMet(world *acctest.World) {
	mark := world.Mark()
	world.Sandbox.Intercept(func(sandbox.Call) sandbox.Fault {
		if count(mark, func(call sandbox.Call) bool { return call.Code == codes.ResourceExhausted }) >= 20 {
			world.Sandbox.SetQuota(0)
		}
		return sandbox.Fault{}
	})
}

func TestDenialsNameThePermissionAndARole(t *testing.T) {
	t.Parallel()
	world := acctest.NewWorld(t)
	createDestinations(t, world, "closed")
	denied := map[string]string{"topics": "pubsub.topics.create", "grants": "pubsub.topics.setIamPolicy", "reads": "pubsub.subscriptions.get"}
	world.Sandbox.Authorize(func(permission, resource string) bool {
		for name, lacking := range denied {
			if permission == lacking && strings.Contains(resource, name+"-project") {
				return false
			}
		}
		return true
	})
	config := pipeline("export", block("bigquery_config", `table = "test-project.data.closed"`))
	for name := range denied {
		config += pipeline(name, `project = "`+name+`-project"`)
	}
	result := world.Workspace(acctest.AnyCLI(t), config).TryApply()
	result.Want(1, "pubsub.topics.create (roles/pubsub.editor has it)", "pubsub.subscriptions.get (roles/pubsub.viewer has it)",
		"pubsub.topics.setIamPolicy (roles/pubsub.admin has it; roles/pubsub.editor does not)",
		"needs roles/bigquery.dataEditor on test-project.data.closed").WantNot("The caller needs the permission bigquery")
	world.In("grants-project").WantObjects()
}

func TestNoErrorIsReadAsDeleted(t *testing.T) {
	t.Parallel()
	world := acctest.NewWorld(t)
	ws := world.Workspace(acctest.AnyCLI(t), pipeline("orders"))
	ws.Apply()
	var code atomic.Uint32
	world.Sandbox.Intercept(func(sandbox.Call) sandbox.Fault { return sandbox.Fault{Code: codes.Code(code.Load())} })
	for _, failure := range []codes.Code{codes.PermissionDenied, codes.Unauthenticated, codes.Unimplemented, codes.FailedPrecondition} {
		code.Store(uint32(failure))
		ws.TryApply("-refresh-only").Want(1, "Cannot read orders")
	}
	code.Store(uint32(codes.OK))
	ws.Plan("-refresh=false").Want(0)

	// A policy that may not be read is neither drift nor health.
	world.Sandbox.Authorize(func(permission, _ string) bool { return !strings.HasSuffix(permission, "getIamPolicy") })
	ws.Plan().Want(0, "grant-unverified", "pubsub.topics.getIamPolicy")
}

func TestLogShowsEachCallAndTheShellRedirectsNone(t *testing.T) {
	t.Parallel()
	world, decoy := acctest.NewWorld(t), acctest.NewWorld(t)
	ws := world.Workspace(acctest.AnyCLI(t), pipeline("orders"))
	ws.Setenv("PUBSUB_EMULATOR_HOST", decoy.Sandbox.Addr())
	ws.Setenv("TF_LOG", "DEBUG")
	mark := world.Mark()
	log := ws.Apply().Want(0, "method=CreateTopic", "object=projects/test-project/topics/orders-dlq", "outcome=OK", "outcome=NotFound").Stderr
	want(t, "the number of calls in the log", strings.Count(log, "Google API call"), len(mark.Calls()))
	want(t, "the number of calls to PUBSUB_EMULATOR_HOST", len(decoy.Sandbox.Calls()), 0)
}
