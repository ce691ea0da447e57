package acctest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// Result is what a run printed and how it ended.
type Result struct {
	ExitCode       int // -1 if a signal ended the run, or it has not ended
	Stdout, Stderr string

	t    testing.TB
	args []string
}

// Text returns stdout and stderr with each run of white space as one space,
// which undoes Terraform's wrapping and alignment.
func (r Result) Text() string { return squeeze(r.Stdout + "\n" + r.Stderr) }

// Contains reports whether the run printed the phrase, however it was spaced.
func (r Result) Contains(phrase string) bool { return strings.Contains(r.Text(), squeeze(phrase)) }

// Want ends the test unless the run had the exit code and printed every phrase.
func (r Result) Want(exitCode int, phrases ...string) Result {
	r.t.Helper()
	if r.ExitCode != exitCode {
		r.t.Fatalf("want exit code %d: %s", exitCode, r)
	}
	for _, phrase := range phrases {
		if !r.Contains(phrase) {
			r.t.Fatalf("want %q in the output: %s", phrase, r)
		}
	}
	return r
}

// WantNot ends the test if the run printed any of the phrases.
func (r Result) WantNot(phrases ...string) Result {
	r.t.Helper()
	for _, phrase := range phrases {
		if r.Contains(phrase) {
			r.t.Fatalf("do not want %q in the output: %s", phrase, r)
		}
	}
	return r
}

// Decode parses stdout as JSON.
func (r Result) Decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), into); err != nil {
		r.t.Fatalf("decoding stdout: %v: %s", err, r)
	}
}

// String describes the run for a failure message.
func (r Result) String() string {
	return fmt.Sprintf("%s %s gave exit code %d\n--- stdout\n%s\n--- stderr\n%s",
		filepath.Base(r.args[0]), strings.Join(r.args[1:], " "), r.ExitCode, r.Stdout, r.Stderr)
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }
