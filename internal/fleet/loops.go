package fleet

import (
	"context"
	"slices"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// route is the way that a dead letter takes from one topic to another, through any number of subscriptions.
type route struct{ from, to pipeline.Ref }

func routeOf(sub *pipeline.Subscription) (route, bool) {
	if sub.DeadLetter == nil || sub.DeadLetter.Topic.IsZero() || !sub.Reads(sub.Topic) {
		return route{}, false
	}
	return route{sub.Topic, sub.DeadLetter.Topic}, true
}

// graph has topics for nodes, and one subscription for each route between them.
type graph struct {
	routes map[pipeline.Ref]route // by subscription
	taken  map[route]bool
	topics []pipeline.Ref
	out    map[pipeline.Ref][]*pipeline.Subscription
	// group numbers the strongly connected components. A route is on a loop if it stays within one.
	group map[pipeline.Ref]int
	loops map[route][]pipeline.Ref
}

// graph follows dead letters from the listed subscriptions, also through other projects as far as we may read them.
func (s *survey) graph(ctx context.Context) (*graph, error) {
	g := &graph{
		routes: map[pipeline.Ref]route{}, taken: map[route]bool{}, out: map[pipeline.Ref][]*pipeline.Subscription{},
		loops: map[route][]pipeline.Ref{},
	}
	followed := map[pipeline.Ref]bool{}
	for queue := slices.Clone(s.listed); len(queue) > 0; queue = queue[1:] {
		r, ok := routeOf(queue[0])
		if !ok || g.taken[r] {
			continue
		}
		g.taken[r], g.routes[queue[0].Name] = true, r
		g.topics, g.out[r.from] = append(g.topics, r.from), append(g.out[r.from], queue[0])
		if followed[r.to] || r.from == r.to {
			continue
		}
		followed[r.to] = true
		if next, err := s.readersOf(ctx, r.to); err == nil {
			queue = append(queue, next.all...)
		} else if !gcp.Lasting(err) {
			return nil, err
		}
	}
	g.findGroups()
	return g, nil
}

// findGroups is Tarjan's algorithm.
func (g *graph) findGroups() {
	g.group = map[pipeline.Ref]int{}
	order := map[pipeline.Ref]int{}
	var stack []pipeline.Ref
	var visit func(topic pipeline.Ref) (lowest int)
	visit = func(topic pipeline.Ref) int {
		own, depth := len(order)+1, len(stack)
		order[topic], stack = own, append(stack, topic)
		lowest := own
		for _, sub := range g.out[topic] {
			if next := sub.DeadLetter.Topic; order[next] == 0 {
				lowest = min(lowest, visit(next))
			} else if g.group[next] == 0 {
				lowest = min(lowest, order[next])
			}
		}
		if lowest == own {
			for _, member := range stack[depth:] {
				g.group[member] = own
			}
			stack = stack[:depth]
		}
		return lowest
	}
	for _, topic := range g.topics {
		if order[topic] == 0 {
			visit(topic)
		}
	}
}

// loop lists the subscriptions that bring a dead letter of sub back to it, itself first, or none.
// One search serves every route of the loop that it finds.
func (g *graph) loop(sub *pipeline.Subscription) []pipeline.Ref {
	r, ok := routeOf(sub)
	if !ok || g.group[r.from] != g.group[r.to] {
		return nil
	}
	if g.loops[r] == nil {
		found := pipeline.FindLoop(*sub, func(topic pipeline.Ref) (within []pipeline.Subscription) {
			for _, next := range g.out[topic] {
				if g.group[next.DeadLetter.Topic] == g.group[topic] {
					within = append(within, *next)
				}
			}
			return within
		})
		g.loops[r] = found
		twice := slices.Concat(found, found)
		for i := 1; i < len(found); i++ {
			if other := g.routes[found[i]]; g.loops[other] == nil {
				g.loops[other] = twice[i : i+len(found)]
			}
		}
	}
	if loop := g.loops[r]; loop[0] != sub.Name {
		return slices.Concat([]pipeline.Ref{sub.Name}, loop[1:])
	}
	return g.loops[r]
}
