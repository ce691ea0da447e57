package rocketmq

import (
	"strings"
	"testing"
	"time"
)

func TestCheckName(t *testing.T) {
	for _, c := range []struct {
		role       Role
		name, want string
	}{
		{SourceTopic, "Orders_v2-eu", ""},
		{SourceTopic, strings.Repeat("a", 128), ""},
		{SourceTopic, strings.Repeat("a", 129), "too long"},
		{SourceTopic, "", "not a valid name"},
		{SourceTopic, "a.b", "not a valid name"},
		{SourceTopic, "orders\n", "not a valid name"},
		{SourceTopic, "TBW102", "reserved"},
		{DeadLetterTopic, "%DLQ%billing", "reserved"},
		{DeadLetterTopic, "rmq_sys_x", "reserved"},
		{DeadLetterTopic, "x_REPLY_TOPIC", "reserved"},
		{SourceGroup, "TBW102", ""},
		{SourceGroup, strings.Repeat("a", 60), ""},
		{Reader, strings.Repeat("a", 61), "too long"},
		{Reader, "a%b", "not a valid name"},
		{SourceGroup, "DEFAULT_CONSUMER", "reserved"},
		{Reader, DefaultReader("CID_RMQ_SYS"), "reserved"},
	} {
		t.Run(c.name, func(t *testing.T) { wantError(t, CheckName(c.role, c.name), c.want) })
	}
	wantError(t, CheckTopicLength(strings.Repeat("a", 60), Instance{}), "")
	wantError(t, CheckTopicLength(strings.Repeat("a", 61), Instance{}), "too long")
	wantError(t, CheckTopicLength(strings.Repeat("a", 61), Instance{Serverless: true}), "")
}

func TestParseReference(t *testing.T) {
	for text, want := range map[string]Reference{
		"i:g\r\n": {ID: ID{"i", "g"}},
		"i:g:t":   {ID{"i", "g"}, "t", ""},
		"i:g::r":  {ID{"i", "g"}, "", "r"},
		"i:g:t:r": {ID{"i", "g"}, "t", "r"},
	} {
		if got, err := ParseReference(text); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"g": "not an import id", "a:b:c:d:e": "not an import id", ":g": "not an instance id", "../x:g": "not an instance id",
		"i:": "not a valid name", "i:g:t:g": "also the source's",
	} {
		_, err := ParseReference(text)
		wantError(t, err, want)
	}
}

func TestWindow(t *testing.T) {
	for policy, seconds := range map[Policy]float64{
		{Schedule: Stepped}:                                          0,
		{Schedule: Stepped, MaxRetries: 3}:                           100,
		{Schedule: Stepped, MaxRetries: 16}:                          17140,
		{Schedule: Stepped, MaxRetries: 18}:                          17140 + 2*7200,
		{Schedule: Fixed, MaxRetries: 16}:                            48,
		{Schedule: Fixed, MaxRetries: 5, Interval: 20 * time.Second}: 100,
	} {
		if got := policy.Window(); got.Seconds() != seconds {
			t.Errorf("%s: got %s", policy, got)
		}
	}
}

func TestMarks(t *testing.T) {
	unfinished := orders().Finish().Mark
	unfinished.Unfinished = true
	for _, mark := range []Mark{unfinished, orders().Mark(Reader), orders().Mark(SourceTopic), {Owner: Free}, {Owner: Disowned}} {
		if got := ParseMark("see " + mark.String() + " above"); got != mark {
			t.Errorf("%s read back as %+v", mark, got)
		}
	}
	// Marks outlive releases of the provider, so their spelling is fixed.
	if got := orders().Mark(SourceGroup).String(); got != "deadletter_18ec4c9ece0d55a7_1c168adb" {
		t.Errorf("the mark is now %s", got)
	}
	for remark, want := range map[string]string{"": "deadletter_free", "team A": "team A", rival + " team A": "deadletter_free team A"} {
		wantText(t, Mark{Owner: Free}.In(remark), want)
	}
}
