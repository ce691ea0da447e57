package pipeline_test

import (
	"strings"
	"testing"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

func TestWindowHoldsARealRun(t *testing.T) {
	const reported = 345 * time.Second // on the live service, with these settings
	window := pipeline.Retry{Minimum: 10 * time.Second, Maximum: time.Minute}.Window(10)
	if window.Min != 90*time.Second || window.Max != 540*time.Second || reported < window.Min || reported > window.Max {
		t.Errorf("the window is %v", window)
	}
}

func TestAttemptsFor(t *testing.T) {
	for _, c := range []struct {
		outage, minimum time.Duration
		attempts        int
		refusal         string
	}{
		{0, 0, 5, ""},
		{40 * time.Second, 10 * time.Second, 5, ""},
		{41 * time.Second, 10 * time.Second, 6, ""},
		{990 * time.Second, 10 * time.Second, 100, ""},
		{991 * time.Second, 10 * time.Second, 0, "raise the minimum backoff to 11s"},
		{time.Second, 0, 0, "raise the minimum backoff to 1s"},
		{990 * time.Minute, time.Second, 0, "raise the minimum backoff to 10m"},
		{991 * time.Minute, pipeline.MaxBackoff, 0, "the longest lasts 16h30m"},
	} {
		attempts, err := pipeline.Retry{Minimum: c.minimum, Maximum: pipeline.MaxBackoff}.AttemptsFor(c.outage)
		if attempts != c.attempts || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v gives %d, %v", c, attempts, err)
		}
	}
}
