package pipeline

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// Day is the largest unit of a duration that we write.
const Day = 24 * time.Hour

// Never is the ttl of a subscription that does not expire.
const Never time.Duration = 0

// splitNumber finds a space that may stand for a forgotten unit, as in "1 30m".
var splitNumber = regexp.MustCompile(`[0-9.]\s+[0-9.]`)

// monthsOrMinutes finds a capital M with no hours before it and no seconds after it, which many tools read as months.
var monthsOrMinutes = regexp.MustCompile(`^[^hH]*[0-9.]\s*M[^sS]*$`)

// ParseDuration reads 600s, 10m, 1h30m, 0.5s or 7d, and refuses 12M as ambiguous.
func ParseDuration(text string) (time.Duration, error) {
	if monthsOrMinutes.MatchString(text) {
		return 0, fmt.Errorf("%q is ambiguous, since M may mean months or minutes: write minutes with a small m, or days, such as 30d", text)
	}
	return ParseShortDuration(text)
}

// ParseShortDuration is ParseDuration where months cannot be meant, so that M is minutes.
func ParseShortDuration(text string) (time.Duration, error) {
	d, err := str2duration.ParseDuration(strings.ToLower(strings.Join(strings.Fields(text), "")))
	if err != nil || d < 0 || splitNumber.MatchString(text) {
		return 0, fmt.Errorf("%q is not a duration: write a number with its unit, such as 600s, 10m, 1h30m or 7d", text)
	}
	return d, nil
}

// FormatDuration writes a duration as a person would, in a form that ParseDuration reads.
func FormatDuration(d time.Duration) string {
	if d > 0 && d%Day == 0 {
		return fmt.Sprintf("%dd", d/Day)
	}
	text := d.String()
	if d >= time.Minute && d%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if d >= time.Hour && d%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// ParseTTL reads "never" or a duration. The empty string means never, as it does in hashicorp/google.
func ParseTTL(text string) (time.Duration, error) {
	if word := strings.TrimSpace(text); word == "" || strings.EqualFold(word, "never") {
		return Never, nil
	}
	d, err := ParseDuration(text)
	if monthsOrMinutes.MatchString(text) {
		return 0, err
	}
	if err != nil || d == 0 {
		return 0, fmt.Errorf("%q is not a ttl: write never, or a duration of 1d or more", text)
	}
	return d, nil
}

// FormatTTL is the inverse of ParseTTL.
func FormatTTL(d time.Duration) string {
	if d == Never {
		return "never"
	}
	return FormatDuration(d)
}
