package safety

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"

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
func worker(lines ...string) string { return named("worker", lines...) }

func named(name string, lines ...string) string {
	return resource("p", append([]string{fmt.Sprintf("name = %q", name), `topic = "orders"`}, lines...)...)
}

func resource(name string, lines ...string) string {
	return fmt.Sprintf("resource \"deadletter_pipeline\" %q {\n  %s\n}\n", name, strings.Join(lines, "\n  "))
}

func workerObjects() []string {
	return []string{"topics/orders", "topics/worker-dlq", "subscriptions/worker", "subscriptions/worker-dlq-sub"}
}

// metricLag is Google's. A sample has shown once catchUp has passed.
const (
	metricLag = 2 * time.Minute
	catchUp   = 4 * time.Minute
)

// onBoth runs the body on each CLI, in a world of its own.
func onBoth(t *testing.T, body func(t *testing.T, w *acctest.World, ws *acctest.Workspace)) {
	t.Helper()
	onBothWith(t, sandbox.Options{}, body)
}

// lagging is onBoth in a world whose metrics lag, and whose new objects read as missing at first.
func lagging(t *testing.T, body func(t *testing.T, w *acctest.World, ws *acctest.Workspace)) {
	t.Helper()
	onBothWith(t, sandbox.Options{MetricLag: metricLag, StaleReads: 1}, body)
}

func onBothWith(t *testing.T, options sandbox.Options, body func(t *testing.T, w *acctest.World, ws *acctest.Workspace)) {
	t.Helper()
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		w := acctest.NewWorldWith(t, options)
		body(t, w, w.Workspace(cli, worker()))
	})
}

// flakyEndpoint returns the URL of a push endpoint that fails every other message.
func flakyEndpoint(t *testing.T) string {
	var pushes atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if pushes.Add(1)%2 == 0 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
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

var holdingHash = regexp.MustCompile(`-holding-[0-9a-f]{8}$`)

// once strikes the first call of the method on a resource with that ending, and reports whether it has.
// A holding subscription ends in "-holding".
func once(w *acctest.World, method, suffix string, fault func() sandbox.Fault) (struck func() bool) {
	var done atomic.Bool
	matches := func(name string) bool {
		return strings.HasSuffix(holdingHash.ReplaceAllString(name, "-holding"), suffix)
	}
	w.Sandbox.Intercept(func(call sandbox.Call) sandbox.Fault {
		if call.Method == method && matches(call.Resource) && done.CompareAndSwap(false, true) {
			return fault()
		}
		return sandbox.Fault{}
	})
	return done.Load
}

func deny(w *acctest.World, permissions ...string) {
	w.Sandbox.Authorize(func(permission, _ string) bool { return !slices.Contains(permissions, permission) })
}

// hide has a consumer lease all that waits, and nack it if asked to, so that no pull finds it for a while.
func hide(t *testing.T, w *acctest.World, subscription string, nack bool) {
	t.Helper()
	path := w.SubscriptionPath(subscription)
	reply, err := w.Subscriptions.Pull(t.Context(), &pubsubpb.PullRequest{Subscription: path, MaxMessages: 1000})
	if err != nil || len(reply.ReceivedMessages) == 0 {
		t.Fatalf("pulled %v, %v", reply, err)
	}
	change := &pubsubpb.ModifyAckDeadlineRequest{Subscription: path, AckDeadlineSeconds: 600}
	if nack {
		change.AckDeadlineSeconds = 0
	}
	for _, received := range reply.ReceivedMessages {
		change.AckIds = append(change.AckIds, received.AckId)
	}
	if _, err := w.Subscriptions.ModifyAckDeadline(t.Context(), change); err != nil {
		t.Fatal(err)
	}
}

// runPrinted runs the deadletter command with that verb as the refusal printed it, and answers yes if it asks.
func runPrinted(t *testing.T, w *acctest.World, refusal acctest.Result, verb string) acctest.Result {
	t.Helper()
	line := regexp.MustCompile(`(?m)^\s+deadletter (` + verb + ` .*)$`).FindStringSubmatch(refusal.Stderr)
	if line == nil {
		t.Fatalf("no %s command was printed: %s", verb, refusal)
	}
	command := w.Deadletter()
	command.Stdin = "yes\n"
	w.Wait(time.Minute) // a person takes longer to read the refusal than a pulled message takes to come back
	result := command.Run(strings.Fields(line[1])...).Want(0)
	w.Wait(catchUp)
	return result
}

// wantUntouched fails if anything but a scratch object was written since the mark.
func wantUntouched(t *testing.T, mark acctest.Mark) {
	t.Helper()
	if writes := slices.DeleteFunc(mark.Writes(), isScratch); len(writes) > 0 {
		t.Fatalf("want no part written, got:\n%s", strings.Join(writes, "\n"))
	}
}

func wantMembers(t *testing.T, w *acctest.World, subscription string, want ...string) {
	t.Helper()
	if got := w.Members(w.SubscriptionPath(subscription), acctest.Subscriber); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("the subscribers of %s are %v, want %v", subscription, got, want)
	}
}

// wantEffects compares the verb and the path of each line, the latter from its kind on, as in "delete: topics/orders".
func wantEffects(t *testing.T, plan *acctest.Plan, want ...string) {
	t.Helper()
	effects := plan.Change(address).After.Get("effects")
	if effects.IsNull() {
		t.Fatalf("the effects are not known: %s", plan)
	}
	var got []string
	for _, line := range effects.Strings() {
		start, _, _ := strings.Cut(line, " (")
		got = append(got, strings.Replace(start, "projects/"+acctest.Project+"/", "", 1))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("the effects are %q, want %q", got, want)
	}
}

// elsewhere has the next command find nothing that a plan has left in the folder, as on another machine.
func elsewhere(t *testing.T, ws *acctest.Workspace) {
	t.Helper()
	if err := os.RemoveAll(filepath.Join(ws.Dir, ".terraform", "deadletter")); err != nil {
		t.Fatal(err)
	}
}

// failOnce fails that call before its effect, with a code that is not retried.
func failOnce(w *acctest.World, method, suffix string) {
	once(w, method, suffix, func() sandbox.Fault { return sandbox.Fault{Code: codes.DataLoss} })
}
