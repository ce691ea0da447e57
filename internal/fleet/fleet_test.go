package fleet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

func ref(kind pipeline.Kind, id string) pipeline.Ref {
	return pipeline.Ref{Kind: kind, Project: "shop-prod", ID: id}
}

// surveyOf is a listed project with a subscription for each pair of topic and dead-letter topic.
func surveyOf(routes [][2]int) *survey {
	s, p := newSurvey(nil), &project{id: "shop-prod", topics: map[pipeline.Ref]pipeline.Topic{}}
	var subs []pipeline.Subscription
	for i, r := range routes {
		from, to := ref(pipeline.KindTopic, fmt.Sprint("t", r[0])), ref(pipeline.KindTopic, fmt.Sprint("t", r[1]))
		p.topics[from], p.topics[to] = pipeline.Topic{}, pipeline.Topic{}
		subs = append(subs,
			pipeline.Subscription{Name: ref(pipeline.KindSubscription, fmt.Sprint("s", i)), Topic: from, DeadLetter: &pipeline.DeadLetterPolicy{Topic: to}},
			pipeline.Subscription{Name: ref(pipeline.KindSubscription, fmt.Sprint("reader", i)), Topic: to})
	}
	s.add(p, subs)
	return s
}

func TestLoopsAreThoseOfAPlainSearch(t *testing.T) {
	random, looping := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		routes := make([][2]int, random.IntN(14))
		for i := range routes {
			routes[i] = [2]int{random.IntN(8), random.IntN(8)}
		}
		s := surveyOf(routes)
		g, err := s.graph(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, sub := range s.listed {
			plain := pipeline.FindLoop(*sub, func(topic pipeline.Ref) (all []pipeline.Subscription) {
				for _, next := range s.subscribers[topic] {
					all = append(all, *next)
				}
				return all
			})
			loop := g.loop(sub)
			if (loop == nil) != (plain == nil) || loop != nil && loop[0] != sub.Name {
				t.Fatalf("%v: %s has the loop %v, and a plain search finds %v", routes, sub.Name.ID, loop, plain)
			}
			for i, name := range loop {
				if looping++; !s.subscriptions[name].ForwardsTo(s.subscriptions[loop[(i+1)%len(loop)]].Topic) {
					t.Fatalf("%v: %v is no loop", routes, loop)
				}
			}
		}
	}
	if looping == 0 {
		t.Error("no graph had a loop")
	}
}

func TestLongLoopIsFoundAndLongChainIsNone(t *testing.T) {
	const length = 1000
	var routes [][2]int
	for i := range length {
		routes = append(routes, [2]int{i, (i + 1) % length}, [2]int{length + i, length + i + 1})
	}
	s := surveyOf(routes)
	g, err := s.graph(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	members := slices.DeleteFunc(slices.Clone(s.listed), func(sub *pipeline.Subscription) bool { return g.loop(sub) == nil })
	if len(members) != length || len(g.loop(members[length/2])) != length {
		t.Errorf("%d subscriptions are in a loop, want one loop of %d", len(members), length)
	}
}

func TestTextComesThroughHCLUnchanged(t *testing.T) {
	pieces := []string{"$", "%", "{", "}", "${", "%{", "~", `"`, `\`, "\n", "\r", "\t", "\x1b", "\u202e", "#", "é", "😀", " ", "x"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		text := "a"
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		config := render(func(b body) {
			b.comment("%s", text)
			b.text("filter", text)
		})
		file, diags := hclsyntax.ParseConfig(config, "", hcl.InitialPos)
		if diags.HasErrors() {
			t.Fatalf("%q: %v", text, diags)
		}
		attributes, _ := file.Body.JustAttributes()
		if got, diags := attributes["filter"].Expr.Value(nil); diags.HasErrors() || got.AsString() != text {
			t.Fatalf("%q reads back as %#v from\n%s", text, got, config)
		}
	}
}

func TestWhichConditionsWatchDeadLetters(t *testing.T) {
	const backlog = `metric.type="pubsub.googleapis.com/subscription/num_undelivered_messages"`
	spec := pipeline.Defaults(ref(pipeline.KindSubscription, "worker"), ref(pipeline.KindTopic, "orders"))
	for filter, want := range map[string]bool{
		backlog: true,
		backlog + ` AND resource.label."subscription_id"="worker-dlq-sub"`:                                                            true,
		backlog + ` AND resource.labels.subscription_id = one_of("other", "worker-dlq-sub")`:                                          true,
		backlog + ` AND resource.labels.subscription_id = monitoring.regex.full_match(".*")`:                                          true,
		backlog + ` AND resource.labels.subscription_id = "worker"`:                                                                   false,
		pipeline.MetricFilter("dead_letter_message_count", spec.Subscription):                                                         true,
		pipeline.MetricFilter("ack_message_count", spec.DeadLetterSubscription):                                                       false,
		`pubsub_googleapis_com:subscription_num_undelivered_messages{subscription_id="other"} > 0`:                                    false,
		`fetch 'pubsub.googleapis.com/subscription/oldest_unacked_message_age' | filter resource.subscription_id == 'worker-dlq-sub'`: true,
	} {
		for _, enabled := range []bool{true, false} {
			policy := pipeline.AlertPolicy{Enabled: enabled, Conditions: []pipeline.Condition{{Filter: filter}}}
			if got := newAlerts([]pipeline.AlertPolicy{policy}).watch(spec); got != (want && enabled) {
				t.Errorf("%s, enabled %t: watches is %t", filter, enabled, got)
			}
		}
	}
}
