package sandbox_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	pb "cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
)

// Other tests account for messages through the sandbox, so it must never lose one or leave one stuck.
func TestEveryMessageIsAccountedFor(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w, random := newWorld(t), rand.New(rand.NewPCG(seed, 0))
			w.pipeline(fmt.Sprint("enable_message_ordering: ", seed%2 == 0))
			var published []string
			var held []*pb.ReceivedMessage
			for i := range 300 {
				switch move := random.IntN(8); {
				case move == 0:
					published = append(published, fmt.Sprint(i))
					must(w.send(&pb.PubsubMessage{Data: fmt.Append(nil, i), OrderingKey: []string{"", "a", "b"}[random.IntN(3)]}))
				case move == 1:
					w.Advance(time.Duration(random.IntN(12)) * time.Second)
				case move < 4 || len(held) == 0:
					held = append(held[max(0, len(held)-5):], w.pull()...)
				case move == 4:
					must(0, w.ack(held[random.IntN(len(held))]))
				default:
					w.nack(held[random.IntN(len(held))])
				}
			}
			w.Advance(time.Minute)
			if rest := w.pull(); len(rest) > 0 {
				must(0, w.ack(rest...))
			}
			equal(t, "stuck", texts(w.Backlog(worker)), "")
			for _, m := range append(w.Acknowledged(worker), w.Backlog(dlqSub)...) {
				published = slices.DeleteFunc(published, func(data string) bool { return data == string(m.Data) })
			}
			equal(t, "lost", published, []string{})
		})
	}
}
