package safety

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"pgregory.net/rapid"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/reconcile"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

// TestMain sets rapid's defaults. For a longer search, give -rapid.seed and -rapid.checks.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "60", "rapid.steps": "25", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// history is one pipeline's life. It drives the reconciler as the provider does, without a CLI, to be quick.
type history struct {
	*site
	client *gcp.Client
	want   pipeline.Spec
	state  pipeline.Spec
	// consumed is set while a consumer's grant on the subscription is owed.
	consumed bool
}

func TestRandomHistoriesLoseNothing(t *testing.T) {
	t.Parallel()
	world := acctest.NewWorldWith(t, sandbox.Options{PullHold: time.Millisecond})
	world.Sandbox.SetSpeed(0)
	client, err := gcp.New(gcp.Config{EmulatorHost: world.Sandbox.Addr()})
	if err != nil {
		t.Fatal(err)
	}
	sites := 0
	rapid.Check(t, func(t *rapid.T) {
		sites++
		h := &history{site: newSite(world, fmt.Sprintf("history-%d", sites)), client: client, consumed: true}
		h.want = pipeline.Defaults(h.ref(pipeline.KindSubscription, "worker"), h.ref(pipeline.KindTopic, "orders"))
		h.want.AllowRecreate = true
		result, err := reconcile.New(client).Apply(t.Context(), pipeline.Change{Want: h.want})
		if err != nil {
			t.Fatal(err)
		}
		h.state, h.want = result.Spec, result.Spec
		h.Grant(h.SubscriptionPath("worker"), acctest.Subscriber, consumer)

		t.Repeat(map[string]func(*rapid.T){
			"configure": h.configure,
			"edit":      h.edit,
			"traffic":   h.traffic,
			"apply":     func(t *rapid.T) { t.Log(h.apply(t.Context(), -1, none)) },
			"fail": func(t *rapid.T) {
				at, w := rapid.IntRange(0, 22).Draw(t, "write"), rapid.SampledFrom([]way{errorBefore, errorAfter, death}).Draw(t, "way")
				t.Log(h.apply(t.Context(), at, w))
			},
			"reconfigure and fail": func(t *rapid.T) {
				h.configure(t)
				t.Log(h.apply(t.Context(), rapid.IntRange(0, 22).Draw(t, "write"), death))
			},
		})
		h.settle(t)
	})
}

func (h *history) ref(kind pipeline.Kind, id string) pipeline.Ref {
	return pipeline.Ref{Kind: kind, Project: h.Project, ID: id}
}

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func (h *history) configure(t *rapid.T) {
	switch w := &h.want; pick(t, "argument", "filter", "filter", "ordering", "attempts", "labels", "topic", "dead_letter_topic", "dead_letter_subscription") {
	case "filter":
		w.Filter = pick(t, "filter", "", `attributes.region = "eu"`, "attributes:region")
	case "ordering":
		w.Ordering = !w.Ordering
	case "attempts":
		w.MaxAttempts = pick(t, "attempts", 5, 6)
	case "labels":
		w.Labels = pick(t, "labels", nil, pipeline.Labels{"team": "a"}, pipeline.Labels{"team": "b", "tier": "1"})
	case "topic":
		w.Topic.ID = pick(t, "topic", "orders", "payments")
	case "dead_letter_topic":
		w.DeadLetterTopic.ID = pick(t, "dead-letter topic", "worker-dlq", "graveyard")
	case "dead_letter_subscription":
		w.DeadLetterSubscription.ID = pick(t, "dead-letter subscription", "worker-dlq-sub", "graveyard-sub")
	}
}

// edit is a person at work. What they delete is no longer owed.
func (h *history) edit(t *rapid.T) {
	s := h.state
	source := h.Subscription("worker")
	switch edit := pick(t, "edit", "topic", "dead-letter topic", "reader", "subscription", "publisher", "subscriber", "policy"); {
	case edit == "topic" && h.Topic(s.Topic.ID) != nil:
		h.DeleteTopic(s.Topic.ID)
	case edit == "dead-letter topic" && h.Topic(s.DeadLetterTopic.ID) != nil:
		h.DeleteTopic(s.DeadLetterTopic.ID)
	case edit == "reader" && h.Subscription(s.DeadLetterSubscription.ID) != nil:
		h.Drain(s.DeadLetterSubscription.ID)
		h.DeleteSubscription(s.DeadLetterSubscription.ID)
	case edit == "subscription" && source != nil:
		h.Drain("worker")
		h.DeleteSubscription("worker")
		h.consumed = false
	case edit == "publisher" && h.Topic(s.DeadLetterTopic.ID) != nil && len(h.Members(s.DeadLetterTopic.String(), acctest.Publisher)) > 0:
		h.Revoke(s.DeadLetterTopic.String(), acctest.Publisher, h.Agent())
	case edit == "subscriber" && source != nil && slices.Contains(h.Members(source.Name, acctest.Subscriber), h.Agent()):
		h.Revoke(source.Name, acctest.Subscriber, h.Agent())
	case edit == "policy" && source != nil:
		h.UpdateSubscription("worker", &pubsubpb.Subscription{}, "dead_letter_policy")
	}
	h.exposed = h.losing()
}

func (h *history) traffic(t *rapid.T) {
	switch kind := pick(t, "traffic", "publish", "publish", "consume", "fail", "read dead letters"); {
	case kind == "publish":
		h.sendEverywhere()
	case kind == "read dead letters":
		h.drain("worker-dlq-sub", "graveyard-sub")
	case kind == "consume":
		h.drain("worker")
	case h.forwardsTo() != "" && !h.losing():
		h.FailAll("worker")
	}
}

func (h *history) sendEverywhere() {
	h.send("orders", false)
	h.send("payments", false)
}

func (h *history) drain(names ...string) {
	for _, name := range names {
		if len(h.Sandbox.Backlog(h.SubscriptionPath(name))) > 0 {
			h.Drain(name)
		}
	}
}

// apply refreshes and applies, with a fault at that write if it comes to so many.
func (h *history) apply(ctx context.Context, at int, w way) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	var writes atomic.Int32
	h.Sandbox.Intercept(func(call sandbox.Call) sandbox.Fault {
		if ctx.Err() != nil {
			return sandbox.Fault{When: sandbox.Hang}
		}
		if !call.Write {
			return sandbox.Fault{}
		}
		h.watch(call)
		if h.rebuildingInPlace() {
			h.sendEverywhere()
		}
		switch {
		case int(writes.Add(1))-1 != at:
			return sandbox.Fault{}
		case w == death:
			return sandbox.Fault{Then: kill}
		case w == errorBefore:
			return sandbox.Fault{When: sandbox.Before, Code: codes.DataLoss}
		}
		return sandbox.Fault{When: sandbox.After, Code: codes.DataLoss}
	})
	defer h.Sandbox.Intercept(nil)
	defer h.watch(sandbox.Call{Method: "the end"})

	engine := reconcile.New(h.client)
	refreshed, err := engine.Refresh(ctx, h.state)
	if err != nil {
		return err
	}
	change := pipeline.Change{Want: h.want}
	if !refreshed.Gone {
		drift, _ := finding.Split(refreshed.Findings)
		change.Prior, change.Drift = &refreshed.Spec, finding.Lines(drift)
	}
	result, err := engine.Apply(ctx, change)
	if err == nil {
		h.state = result.Spec
	}
	time.Sleep(5 * time.Millisecond) // lets the other calls of a killed stage land, as they would before a next run
	return err
}

// rebuildingInPlace reports whether traffic may flow during an apply. On a topic that the subscription is about to
// leave, a message published after the last check is lost, as the docs say.
func (h *history) rebuildingInPlace() bool {
	holding := h.want.HoldingSubscription().String()
	return !slices.ContainsFunc([]string{"orders", "payments"}, func(topic string) bool {
		return topic != h.want.Topic.ID && slices.ContainsFunc(h.subscribers(h.TopicPath(topic)), func(name string) bool {
			return name == holding || name == h.SubscriptionPath("worker")
		})
	})
}

// settle takes the way out of each refusal, which is to let consumers catch up, and then checks the invariants.
func (h *history) settle(t *rapid.T) {
	err := h.apply(t.Context(), -1, none)
	for try := 0; err != nil && try < 2; try++ {
		if !strings.Contains(err.Error(), "waiting in it") {
			t.Fatalf("an apply without a fault failed: %v", err)
		}
		h.drain("worker", "worker-dlq-sub", "graveyard-sub", h.want.HoldingSubscription().ID)
		err = h.apply(t.Context(), -1, none)
	}
	if err != nil {
		t.Fatalf("still refused with nothing waiting: %v", err)
	}

	final, err := reconcile.New(h.client).Refresh(t.Context(), h.state)
	if drift, _ := finding.Split(final.Findings); err != nil || len(drift) > 0 || final.Spec.Filter != h.want.Filter || !maps.Equal(final.Spec.Labels, h.want.Labels) {
		t.Fatalf("left to do: %v, %v, %+v", drift, err, final.Spec)
	}
	problems := h.audit("worker-dlq-sub", "graveyard-sub", h.want.HoldingSubscription().ID)
	if h.forwardsTo() != h.want.DeadLetterTopic.String() {
		problems = append(problems, "the pipeline does not forward")
	}
	if h.consumed && !slices.Contains(h.Members(h.SubscriptionPath("worker"), acctest.Subscriber), consumer) {
		problems = append(problems, "the consumer's grant is gone")
	}
	if len(problems) > 0 {
		t.Fatal(strings.Join(problems, "\n"))
	}
}
