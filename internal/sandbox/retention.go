package sandbox

import (
	"container/heap"
	"time"
)

// store holds the messages that a topic, or a subscription after their acknowledgement, retains for a seek.
// It drops each one when it reaches the retention period, and notes every change in a history.
type store struct {
	clock   *clock
	history *history
	period  time.Duration // zero retains nothing
	count   int
	byAge   messageHeap       // the first is never a removed one
	held    map[*message]bool // for each message in byAge; false once it is removed
	expiry  timer
}

func newStore(c *clock, h *history, period time.Duration) *store {
	s := &store{clock: c, history: h, held: map[*message]bool{}}
	s.expiry.fire = s.dropOld
	s.setPeriod(period)
	return s
}

// setPeriod drops at once, and for good, the messages that are too old for the new period.
func (s *store) setPeriod(period time.Duration) {
	s.period = period
	s.dropOld()
}

func (s *store) add(m *message) {
	held, inHeap := s.held[m]
	if held || s.tooOld(m) {
		return
	}
	if !inHeap {
		heap.Push(&s.byAge, m)
	}
	s.held[m] = true
	s.count++
	s.dropOld()
}

func (s *store) remove(m *message) {
	if !s.held[m] {
		return
	}
	s.held[m] = false
	s.count--
	s.dropOld()
}

// messages returns what is held, in no order.
func (s *store) messages() []*message {
	messages := make([]*message, 0, s.count)
	for _, m := range s.byAge {
		if s.held[m] {
			messages = append(messages, m)
		}
	}
	return messages
}

// endHistory leaves the history to the next subscription or topic of the same name.
func (s *store) endHistory() {
	s.history.note(s.clock.now, level{gone: true})
	s.history = &history{}
}

func (s *store) tooOld(m *message) bool {
	return s.clock.now.Sub(m.published) >= s.period
}

// dropOld follows every change. It also brings the timer and the history up to date.
func (s *store) dropOld() {
	for len(s.byAge) > 0 {
		first := s.byAge[0]
		if s.held[first] && !s.tooOld(first) {
			break
		}
		if s.held[first] {
			s.count--
		}
		delete(s.held, first)
		heap.Pop(&s.byAge)
	}
	current := level{count: s.count}
	s.clock.cancel(&s.expiry)
	if s.count > 0 {
		current.oldest = s.byAge[0].published
		s.clock.set(&s.expiry, current.oldest.Add(s.period))
	}
	s.history.note(s.clock.now, current)
}

// messageHeap has the oldest message first. A sorted slice would not do, as acknowledgements come in any order.
type messageHeap []*message

func (h *messageHeap) Len() int { return len(*h) }

func (h *messageHeap) Less(i, j int) bool { return (*h)[i].serial < (*h)[j].serial }

func (h *messageHeap) Swap(i, j int) {
	m := (*h)[i]
	(*h)[i] = (*h)[j]
	(*h)[j] = m
}

func (h *messageHeap) Push(x any) {
	m, _ := x.(*message)
	*h = append(*h, m)
}

func (h *messageHeap) Pop() any {
	last := len(*h) - 1
	m := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return m
}
