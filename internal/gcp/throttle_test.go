package gcp

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestThrottleSlowsDownAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var th throttle
		// The time of 900 calls, on the test's own clock.
		burst := func() time.Duration {
			start := time.Now()
			for range 900 {
				if err := th.wait(t.Context()); err != nil {
					t.Fatal(err)
				}
			}
			return time.Since(start).Round(time.Second)
		}
		want := func(when string, d time.Duration) {
			t.Helper()
			if got := burst(); got != d {
				t.Errorf("%s, a burst took %v, want %v", when, got, d)
			}
		}
		want("at first", 0)
		th.record(true)
		th.record(true) // of the same moment
		want("after a refusal", 10*time.Second)
		th.record(true)
		want("after another", 20*time.Second)
		for range 1000 {
			th.record(false)
		}
		want("once calls pass", 0)
	})
}
