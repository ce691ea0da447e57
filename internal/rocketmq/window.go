package rocketmq

import (
	"cmp"
	"time"
)

// defaultInterval is Apache RocketMQ's wait between ordered retries.
const defaultInterval = 3 * time.Second

// Window is the sum of the waits between a push consumer's first failure and the dead letter.
func (p Policy) Window() time.Duration {
	if p.Schedule == Fixed {
		return time.Duration(p.MaxRetries) * cmp.Or(p.Interval, defaultInterval)
	}
	seconds := [...]int{10, 30, 60, 120, 180, 240, 300, 360, 420, 480, 540, 600, 1200, 1800, 3600, 7200}
	var sum int
	for retry := range p.MaxRetries {
		sum += seconds[min(retry, len(seconds)-1)]
	}
	return time.Duration(sum) * time.Second
}
