package replay

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
)

const (
	// lastPulls must come back with nothing new, each answered at once, after the wait has run out.
	lastPulls = 3
	// shortestPull keeps a pull from being broken off while its reply is on the way.
	shortestPull = time.Second
	// emptyPause follows a pull that brought nothing new, so that a server which does not hold pulls is not hammered.
	emptyPause = 50 * time.Millisecond
	// longestBackoff bounds the extra wait for messages that the queue's retry policy keeps away.
	longestBackoff = time.Minute
)

// pullAll pulls until the job has enough or the queue counts as read: when pulls have brought nothing new for the
// job's Wait, and then a few more that had to be answered. Empty and short pulls are normal with a backlog.
func (s *scan) pullAll(ctx context.Context) error {
	pulling, cancel := linger(ctx, pullGrace)
	defer cancel()
	backlog := sync.OnceValue(func() *gcp.Backlog { return s.backlog(pulling, s.queue.Name) })
	if !s.watch {
		go backlog()
	}
	clock := arrivals{start: time.Now()}
	var idle time.Duration
	for misses := 0; misses < lastPulls; {
		if s.room() == 0 || ctx.Err() != nil {
			return nil
		}
		wait := s.Wait - idle
		if wait <= 0 {
			wait += s.backoff(backlog)
		}
		if wait > 0 {
			wait = max(wait, shortestPull)
		}
		start := time.Now()
		deliveries, err := s.client.Pull(pulling, s.queue.Name, s.pullSize(), wait)
		if err != nil {
			return err
		}
		idle += time.Since(start)
		fresh, err := s.take(ctx, deliveries)
		if err != nil {
			return err
		}
		if clock.anyEarlier(fresh) {
			if misses = 0; !s.watch {
				idle = 0
			}
			continue
		}
		if wait <= 0 {
			misses++
		}
		sleep(ctx, emptyPause)
		idle += emptyPause
	}
	if !s.watch {
		s.warnOfUnseen(backlog())
	}
	return nil
}

func (s *scan) take(ctx context.Context, deliveries []gcp.Received) ([]Letter, error) {
	fresh, again := s.leases.admit(deliveries)
	s.seen += len(fresh)
	if err := s.acknowledge(ctx, again); err != nil {
		return nil, err
	}
	if !s.queue.Ordering {
		// Forwarding may have shuffled them. This restores their order within one pull.
		sortByPublishTime(fresh)
	}
	return fresh, s.offer(ctx, fresh)
}

func sortByPublishTime(letters []Letter) {
	times := make(map[string]time.Time, len(letters))
	for _, l := range letters {
		times[l.ID] = cmp.Or(l.Published(), l.PublishTime)
	}
	slices.SortStableFunc(letters, func(a, b Letter) int { return times[a.ID].Compare(times[b.ID]) })
}

// pullSize asks for no more than the job can use soon, since each pull counts as a delivery. It grows with the
// messages that were passed over, so that a search for one does not go one by one.
func (s *scan) pullSize() int {
	return min(s.room(), 10*s.limiter.Burst()) + s.left
}

// backoff is the extra wait for a queue with a retry policy, which keeps away what an earlier run handed back.
func (s *scan) backoff(backlog func() *gcp.Backlog) time.Duration {
	retry := s.queue.Retry
	if s.watch || retry.Minimum == 0 {
		return 0
	}
	if sample := backlog(); sample != nil && sample.Messages <= int64(s.seen) {
		return 0
	}
	return min(2*retry.Minimum, retry.Maximum, longestBackoff)
}

// warnOfUnseen says when the queue may hold more than the scan met.
func (s *scan) warnOfUnseen(backlog *gcp.Backlog) {
	unfinished := s.left > 0 || !s.removes || s.dryRun
	switch {
	case backlog != nil && backlog.Messages <= int64(s.seen):
	case s.queue.Ordering && s.seen > 0 && unfinished:
		s.warn("%s is ordered, so it sends no more of a key while earlier messages of that key stay. It may hold more than the %d that came.",
			s.name(s.queue.Name), s.seen)
	case backlog != nil:
		s.warn("the backlog metric of %s counted %d at %s, and %d came. The metric lags by minutes; or another reader, or a run that was killed, "+
			"holds the rest until its lease ends.", s.name(s.queue.Name), backlog.Messages, backlog.Sampled.UTC().Format(time.TimeOnly+" MST"), s.seen)
	}
}

// arrivals tells dead letters that were waiting at the start from those that came since. The latter are handled like
// any other but do not prolong the scan, or a steady trickle would keep it going for ever.
type arrivals struct {
	start time.Time
	// skewed is set once a message is from the future: the service's clock is then no guide.
	skewed bool
}

func (a *arrivals) anyEarlier(letters []Letter) bool {
	now := time.Now()
	a.skewed = a.skewed || slices.ContainsFunc(letters, func(l Letter) bool { return l.PublishTime.After(now.Add(time.Second)) })
	return slices.ContainsFunc(letters, func(l Letter) bool { return a.skewed || l.PublishTime.Before(a.start.Add(time.Second)) })
}
