package safety

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

const (
	address  = "deadletter_pipeline.p"
	consumer = "serviceAccount:consumer@example.com"
	// euFilter passes every message that these tests publish, unless one says otherwise.
	euFilter = `filter = "attributes.region = \"eu\""`
	consent  = "allow_subscription_recreate = true"
)

// worker is the pipeline "worker" on the topic "orders", with further lines.
func worker(lines ...string) string {
	return resource("p", append([]string{`name = "worker"`, `topic = "orders"`}, lines...)...)
}

func resource(name string, lines ...string) string {
	return fmt.Sprintf("resource \"deadletter_pipeline\" %q {\n  %s\n}\n", name, strings.Join(lines, "\n  "))
}

func workerObjects() []string {
	return []string{"topics/orders", "topics/worker-dlq", "subscriptions/worker", "subscriptions/worker-dlq-sub"}
}

// onBoth runs the body on each CLI, in a world of its own.
func onBoth(t *testing.T, body func(t *testing.T, w *acctest.World, ws *acctest.Workspace)) {
	t.Helper()
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		w := acctest.NewWorld(t)
		body(t, w, w.Workspace(cli, worker()))
	})
}

func message(payload, region string) *pubsubpb.PubsubMessage {
	return &pubsubpb.PubsubMessage{Data: []byte(payload), Attributes: map[string]string{"region": region}}
}

// publish sends n messages to the topic orders and returns their payloads, sorted.
func publish(w *acctest.World, prefix string, n int) []string {
	var messages []*pubsubpb.PubsubMessage
	for i := range n {
		messages = append(messages, message(fmt.Sprintf("%s-%03d", prefix, i), "eu"))
	}
	w.PublishMessages("orders", messages...)
	return acctest.Payloads(messages)
}

// deadLetter makes n dead letters in a pipeline whose subscription is empty.
func deadLetter(t *testing.T, w *acctest.World, n int) []string {
	t.Helper()
	payloads := publish(w, "dead", n)
	if !w.FailAll("worker") {
		t.Fatal("the pipeline does not forward")
	}
	return payloads
}

func payloads(messages []sandbox.Message) []string {
	var texts []string
	for _, m := range messages {
		texts = append(texts, string(m.Data))
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func wantBacklog(t *testing.T, w *acctest.World, subscription string, want []string) {
	t.Helper()
	if got := payloads(w.Sandbox.Backlog(w.SubscriptionPath(subscription))); !slices.Equal(got, want) {
		t.Fatalf("%s holds %d messages, want %d:\n got %v\nwant %v", subscription, len(got), len(want), got, want)
	}
}

func wantOwner(t *testing.T, labels map[string]string, want string) {
	t.Helper()
	if got := labels["deadletter-pipeline"]; got != want {
		t.Fatalf("the owner label is %q, want %q", got, want)
	}
}

// once strikes the first call of the method on a resource with that ending, and reports whether it has.
func once(w *acctest.World, method, suffix string, fault func() sandbox.Fault) (struck func() bool) {
	var done atomic.Bool
	w.Sandbox.Intercept(func(call sandbox.Call) sandbox.Fault {
		if call.Method == method && strings.HasSuffix(call.Resource, suffix) && done.CompareAndSwap(false, true) {
			return fault()
		}
		return sandbox.Fault{}
	})
	return done.Load
}

func deny(w *acctest.World, permissions ...string) {
	w.Sandbox.Authorize(func(permission, _ string) bool { return !slices.Contains(permissions, permission) })
}
