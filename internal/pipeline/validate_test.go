package pipeline_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

func ordersSpec() pipeline.Spec {
	return pipeline.Defaults(shopSubscription("orders"), shopTopic("events"))
}

// culprits names the argument of each problem.
func culprits(s pipeline.Spec, emulator bool) string {
	var names []string
	for _, problem := range s.Validate(emulator) {
		names = append(names, problem.Arguments[0])
	}
	return strings.Join(names, " ")
}

func TestValidateTakesEachBoundAndRefusesOneBeyond(t *testing.T) {
	const minute, day = 60, 86400
	seconds := func(n int) time.Duration { return time.Duration(n) * time.Second }
	files := func(s *pipeline.Spec) *pipeline.Storage {
		s.Delivery.Storage = &pipeline.Storage{MaxDuration: time.Minute}
		return s.Delivery.Storage
	}
	for _, c := range []struct {
		argument  string
		low, high int // -1 where there is no such bound
		set       func(*pipeline.Spec, int)
	}{
		{"max_delivery_attempts", 5, 100, func(s *pipeline.Spec, n int) { s.MaxAttempts = n }},
		{"minimum_backoff", 0, 600, func(s *pipeline.Spec, n int) { s.Retry.Minimum = seconds(n) }},
		{"maximum_backoff", -1, 600, func(s *pipeline.Spec, n int) { s.Retry.Maximum = seconds(n) }},
		{"ack_deadline_seconds", 10, 600, func(s *pipeline.Spec, n int) { s.AckDeadline = n }},
		{"dead_letter_ack_deadline_seconds", 10, 600, func(s *pipeline.Spec, n int) { s.DeadLetterAckDeadline = n }},
		{"message_retention_duration", 10 * minute, 31 * day, func(s *pipeline.Spec, n int) { s.Retention = seconds(n) }},
		{"dead_letter_message_retention_duration", 10 * minute, 31 * day, func(s *pipeline.Spec, n int) { s.DeadLetterRetention = seconds(n) }},
		{"topic_message_retention_duration", 10 * minute, 31 * day, func(s *pipeline.Spec, n int) { s.TopicSettings.Retention = seconds(n) }},
		{"expiration_ttl", 7 * day, -1, func(s *pipeline.Spec, n int) { s.TTL = seconds(n) }},
		{"expiration_ttl", day, -1, func(s *pipeline.Spec, n int) { s.TTL, s.Retention = seconds(n), time.Hour }},
		{"filter", -1, 256, func(s *pipeline.Spec, n int) { s.Filter = strings.Repeat("a", n) }},
		{"filter", -1, 162, func(s *pipeline.Spec, n int) { s.Filter, s.IsolateReplays = strings.Repeat("a", n), true }},
		{"cloud_storage_config.max_duration", minute, 10 * minute, func(s *pipeline.Spec, n int) { files(s).MaxDuration = seconds(n) }},
		{"cloud_storage_config.max_bytes", 1000, 10 << 30, func(s *pipeline.Spec, n int) { files(s).MaxBytes = int64(n) }},
		{"cloud_storage_config.max_messages", 1000, -1, func(s *pipeline.Spec, n int) { files(s).MaxMessages = int64(n) }},
		{"labels", 1, 63, func(s *pipeline.Spec, n int) { s.Labels = pipeline.Labels{strings.Repeat("é", n): ""} }},
		{"labels", -1, 63, func(s *pipeline.Spec, n int) { s.Labels = pipeline.Labels{"a": strings.Repeat("1", n)} }},
		{"labels", -1, 62, func(s *pipeline.Spec, n int) {
			s.Labels = pipeline.Labels{}
			for i := range n {
				s.Labels[fmt.Sprint("k", i)] = ""
			}
		}},
		{"alert.notification_channels", -1, 16, func(s *pipeline.Spec, n int) { s.Alert = &pipeline.Alert{Channels: make([]pipeline.Ref, n)} }},
		{"alert.dead_letter_threshold", 0, -1, func(s *pipeline.Spec, n int) { s.Alert = &pipeline.Alert{DeadLetters: int64(n)} }},
	} {
		wants := map[int]string{}
		if c.low >= 0 {
			wants[c.low], wants[c.low-1] = "", c.argument
		}
		if c.high >= 0 {
			wants[c.high], wants[c.high+1] = "", c.argument
		}
		for n, want := range wants {
			s := ordersSpec()
			if c.set(&s, n); culprits(s, false) != want {
				t.Errorf("%s at %d gives %v, want a problem with %q", c.argument, n, s.Validate(false), want)
			}
		}
	}
}

func TestPlainHTTPIsForLoopbackUnderAnEmulator(t *testing.T) {
	for endpoint, want := range map[string][2]bool{ // taken by the service, and under an emulator
		"https://example.com/a?token=secret": {true, true},
		"http://127.0.0.1:8080/a":            {false, true},
		"http://localhost":                   {false, true},
		"http://localhost.example.com":       {false, false},
		"http://localhost@example.com":       {false, false},
		"https:///a?token=secret":            {false, false},
		"https://exa mple.com":               {false, false},
		"example.com":                        {false, false},
	} {
		s := ordersSpec()
		s.Delivery.Push = &pipeline.Push{Endpoint: endpoint}
		if got := [2]bool{culprits(s, false) == "", culprits(s, true) == ""}; got != want {
			t.Errorf("%s is taken: %v, want %v", endpoint, got, want)
		}
		if problems := fmt.Sprint(s.Validate(false)); strings.Contains(problems, "secret") {
			t.Errorf("the endpoint's query is in %s", problems)
		}
	}
}
