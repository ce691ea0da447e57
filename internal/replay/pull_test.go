package replay

import (
	"testing"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
)

func TestOnlyEarlierDeadLettersProlongAScan(t *testing.T) {
	clock := arrivals{start: time.Now().Add(-time.Hour)}
	for _, step := range []struct {
		what string
		age  time.Duration
		want bool
	}{
		{"from before the start", 2 * time.Hour, true},
		{"from during the scan", time.Minute, false},
		{"from the future", -time.Hour, true},
		{"from during the scan, by a clock known to be off", time.Minute, true},
	} {
		if got := clock.anyEarlier([]Letter{{gcp.Message{PublishTime: time.Now().Add(-step.age)}}}); got != step.want {
			t.Errorf("a dead letter %s: %v", step.what, got)
		}
	}
}
