package replay

import (
	"context"
	"errors"
	"sync"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
)

// publishesAtOnce matters where there are many ordering keys, since a request may have only one.
const publishesAtOnce = 100

// publisher sends the copies of one replay.
type publisher struct {
	client     *gcp.Client
	to         destination
	run        string
	maxReplays int
	slots      chan struct{}
}

// sending is the publishing of one batch.
type sending struct {
	*publisher
	scan *scan
	stop context.CancelCauseFunc

	mu        sync.Mutex
	confirmed []string

	refusedKeys sync.Map
}

// publish sends the ordering keys of a batch side by side, and the messages of each key in order.
func (p *publisher) publish(parent context.Context, s *scan, batch []Letter) ([]string, error) {
	byKey := map[string][]gcp.Message{}
	for _, l := range batch {
		byKey[l.OrderingKey] = append(byKey[l.OrderingKey], l.copyFor(p.to.Name, p.run))
	}
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	out := &sending{publisher: p, scan: s, stop: stop}
	var keys sync.WaitGroup
	for _, messages := range byKey {
		keys.Go(func() {
			for request := range gcp.PublishBatches(messages) {
				out.send(ctx, request)
			}
		})
	}
	keys.Wait()
	return out.confirmed, context.Cause(ctx)
}

// send publishes one request. The topic refuses a request whole, so a refused one is halved until the messages at
// fault stand alone.
func (s *sending) send(ctx context.Context, request []gcp.Message) {
	key := request[0].OrderingKey
	if s.refused(key) {
		for range request {
			s.scan.tally.skip(BehindKey)
		}
		return
	}
	sent, err := s.try(ctx, request)
	switch half := len(request) / 2; {
	case !sent:
	case err == nil:
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, m := range request {
			s.confirmed = append(s.confirmed, m.ID)
		}
	case !errors.Is(err, gcp.ErrInvalid):
		s.stop(err)
		for _, m := range request {
			s.scan.fail(m.ID, key, "its publish was not confirmed")
		}
	case half == 0:
		s.refusedKeys.Store(key, true)
		s.scan.fail(request[0].ID, key, "the topic refused it: "+serviceMessage(err))
	case key == "":
		var first sync.WaitGroup
		first.Go(func() { s.send(ctx, request[:half]) })
		s.send(ctx, request[half:])
		first.Wait()
	default:
		s.send(ctx, request[:half])
		s.send(ctx, request[half:])
	}
}

// refused reports whether a message of this key must stay behind one of this batch that the topic refused.
func (s *sending) refused(key string) bool {
	_, refused := s.refusedKeys.Load(key)
	return refused && s.scan.behind(key)
}

// try starts no publish once the context has ended, and lets one that has started finish.
func (s *sending) try(parent context.Context, request []gcp.Message) (sent bool, err error) {
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	if sent = parent.Err() == nil; !sent {
		return false, nil
	}
	ctx, cancel := linger(parent, publishGrace)
	defer cancel()
	return true, s.client.Publish(ctx, s.to.Topic, request)
}

func serviceMessage(err error) string {
	if failure, ok := errors.AsType[*gcp.Error](err); ok {
		return failure.Message
	}
	return err.Error()
}
