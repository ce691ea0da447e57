package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// wantReadings checks a parser: each reading lists its spellings, and "" lists what is refused.
func wantReadings[T any](t *testing.T, parse func(string) (T, error), readings map[string][]string) {
	t.Helper()
	for want, spellings := range readings {
		for _, text := range spellings {
			value, err := parse(text)
			if got := fmt.Sprint(value); (err != nil) != (want == "") || err == nil && got != want {
				t.Errorf("%q reads as %s (%v), want %q", text, got, err, want)
			}
		}
	}
}

func TestDurationSpellings(t *testing.T) {
	wantReadings(t, pipeline.ParseDuration, map[string][]string{
		"10m0s":    {"600s", "10m", "10M0S", " 10 m\r\n", "9m60s", "600000ms"},
		"1h30m0s":  {"1h30m", "1h 30m", "1.5h", "5400s"},
		"500ms":    {"0.5s", ".5s", "0.500000000s"},
		"168h0m0s": {"7d", "1w", "604800s", "6d24h"},
		"0s":       {"0", "0s", "0d"},
		"":         {"", "600", "-1s", "ten minutes", "1 30m", "1,5h", "PT10M", "999999999d"},
	})
	wantReadings(t, pipeline.ParseTTL, map[string][]string{"0s": {"never", "NEVER\n", ""}, "24h0m0s": {"1d"}, "": {"0s", "forever"}})
}

func TestDurationsReadBackAsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, unit := range []time.Duration{1, time.Millisecond, time.Second, 10 * time.Second, time.Minute, 10 * time.Minute, time.Hour, pipeline.Day} {
		for range 200 {
			d := time.Duration(random.Int64N(4000)) * unit
			if back, err := pipeline.ParseDuration(pipeline.FormatDuration(d)); err != nil || back != d {
				t.Fatalf("%v is written as %s, which reads as %v (%v)", d, pipeline.FormatDuration(d), back, err)
			}
		}
	}
}

func TestNameSpellings(t *testing.T) {
	in := func(kind pipeline.Kind) func(string) (pipeline.Ref, error) {
		return func(text string) (pipeline.Ref, error) { return pipeline.ParseRef(kind, text, "my-shop") }
	}
	longest := strings.Repeat("a", 255)
	wantReadings(t, in(pipeline.KindTopic), map[string][]string{
		"projects/my-shop/topics/Orders": {
			"Orders", "Orders\n", "my-shop/Orders", "projects/My-Shop/topics/Orders", "/projects/my-shop/topics/Orders/",
			"//pubsub.googleapis.com/projects/my-shop/topics/Orders", "https://pubsub.googleapis.com/v1/projects/my-shop/topics/Orders",
		},
		"projects/example.com:my-shop/topics/a-_.~+%": {"example.com:my-shop/a-_.~+%"},
		"projects/my-shop/topics/" + longest:          {longest},
		"": {
			"", "ab", longest + "a", "1abc", "a b c", "café", "goog-x", "GooG-x", "topics/orders", "projects/my-shop",
			"projects/my-shop/subscriptions/orders", "projects//topics/orders", "shop/orders", "my-shop-/orders",
		},
	})
	wantReadings(t, in(pipeline.KindChannel), map[string][]string{
		"projects/my-shop/notificationChannels/12": {"12", "//monitoring.googleapis.com/projects/my-shop/notificationChannels/12"},
		"": {"", "oncall@example.com", "On call", "#alerts"},
	})
	wantReadings(t, pipeline.ParseTable, map[string][]string{
		"my-shop.data.Dead":             {"my-shop.data.Dead", "my-shop:data.Dead", " projects/my-shop/datasets/data/tables/Dead\n"},
		"example.com:my-shop.data.dead": {"example.com:my-shop.data.dead", "example.com:my-shop:data.dead"},
		"":                              {"", "dead", "data.dead", "my-shop.data."},
	})
	wantReadings(t, pipeline.ParseBucket, map[string][]string{"gs://dead.letters": {"dead.letters", "gs://Dead.Letters/\n"}, "": {"", "gs://dead/letters"}})
	wantReadings(t, pipeline.ParseEmail, map[string][]string{"a@b.com": {"A@B.com ", "serviceAccount:a@b.com"}, "": {"a", "@b.com", "user:a@b.com"}})
}

func TestSameFilter(t *testing.T) {
	const filter = `attributes.a = "x \" y" AND NOT attributes:b`
	for other, same := range map[string]bool{
		"attributes.a=\"x \\\" y\"\r\n\tAND NOT attributes:b\n": true,
		`attributes.a = "x \"  y" AND NOT attributes:b`:         false,
		`attributes.a = "x \" y" AND NOT attributes:B`:          false,
		`attributes.a != "x \" y" AND NOT attributes:b`:         false,
		`attributes.a = "x \" y" AND NOTattributes:b`:           false,
		"": false,
	} {
		if pipeline.SameFilter(filter, other) != same {
			t.Errorf("SameFilter with %q is %t", other, !same)
		}
	}
}

func TestCapitalMIsAmbiguous(t *testing.T) {
	for _, text := range []string{"12M", " 1 M ", "0.5M", "1M2d", "2d1M"} {
		if _, err := pipeline.ParseDuration(text); err == nil || !strings.Contains(err.Error(), "ambiguous") {
			t.Errorf("%q gave %v", text, err)
		}
	}
	for _, text := range []string{"1H30M", "1M30S", "500MS", "12m"} {
		if _, err := pipeline.ParseDuration(text); err != nil {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
