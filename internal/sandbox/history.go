package sandbox

import (
	"slices"
	"time"
)

// level is the size of a set of messages at one moment.
type level struct {
	count  int
	oldest time.Time // of publishing; zero for an empty set
	gone   bool      // the subscription or topic has been deleted
}

// sample is the level at the end of a minute.
type sample struct {
	level
	minute time.Time
	idle   bool // the set was empty for the whole minute
}

// history is the past of one set of messages. It stores only the minutes in which the set changed.
type history struct {
	samples []sample
}

// note records that the set has this level from now on.
func (h *history) note(now time.Time, current level) {
	minute := now.Truncate(time.Minute).Add(time.Minute)
	previous := h.latest()
	next := sample{level: current, minute: minute}
	next.idle = previous.count == 0 && current.count == 0
	if previous.minute.Equal(minute) {
		next.idle = next.idle && previous.idle
		h.samples = h.samples[:len(h.samples)-1]
	}
	h.samples = append(h.samples, next)
}

func (h *history) latest() sample {
	if len(h.samples) == 0 {
		return sample{level: level{gone: true}}
	}
	return h.samples[len(h.samples)-1]
}

// at returns the sample of the minute that ends at end, if the subscription or topic existed then.
func (h *history) at(end time.Time) (sample, bool) {
	i, changed := slices.BinarySearchFunc(h.samples, end, func(s sample, t time.Time) int { return s.minute.Compare(t) })
	if changed {
		return h.samples[i], !h.samples[i].gone
	}
	if i == 0 {
		return sample{}, false
	}
	unchanged := h.samples[i-1].level
	return sample{level: unchanged, minute: end, idle: unchanged.count == 0}, !unchanged.gone
}
