// Package steps runs an ordered list of steps, the independent ones together, for either cloud.
package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Stages is a list of steps. A stage starts when the one before it has finished; its own steps are independent.
type Stages[S fmt.Stringer] [][]S

// Add appends one stage, unless it is empty.
func (s *Stages[S]) Add(stage ...S) {
	if len(stage) > 0 {
		*s = append(*s, stage)
	}
}

// String has a line for each stage.
func (s Stages[S]) String() string {
	lines := make([]string, len(s))
	for i, stage := range s {
		lines[i] = strings.Join(describe(stage), "; ")
	}
	return strings.Join(lines, "\n")
}

// Failure says how far a run came.
type Failure struct {
	Cause     error   // the failed steps' errors, each behind its step's description
	Errors    []error // the same errors as the steps gave them
	Stage     int     // the index of the stage that failed
	Done      []string
	Remaining []string
}

func (f *Failure) Error() string {
	text := f.Cause.Error()
	if len(f.Done) > 0 {
		text += "\n\nDone:\n  - " + strings.Join(f.Done, "\n  - ")
	}
	if len(f.Remaining) > 0 {
		text += "\n\nNot started:\n  - " + strings.Join(f.Remaining, "\n  - ")
	}
	return text
}

func (f *Failure) Unwrap() error { return f.Cause }

// Run calls do for each step and stops after the first stage with an error, which it returns as a *Failure.
// A failure does not cancel the rest of its stage: a write cut short would leave its outcome unknown.
func (s Stages[S]) Run(ctx context.Context, do func(context.Context, S) error) error {
	var done []string
	for i, stage := range s {
		errs := make([]error, len(stage))
		var wg sync.WaitGroup
		for j, step := range stage {
			wg.Go(func() {
				if errs[j] = ctx.Err(); errs[j] == nil {
					errs[j] = do(ctx, step)
				}
			})
		}
		wg.Wait()
		bare := slices.Clone(errs)
		for j, step := range stage {
			if errs[j] == nil {
				done = append(done, step.String())
			} else {
				errs[j] = fmt.Errorf("%s: %w", step, errs[j])
			}
		}
		if err := errors.Join(errs...); err != nil {
			return &Failure{Cause: err, Errors: bare, Stage: i, Done: done, Remaining: describe(slices.Concat(s[i+1:]...))}
		}
	}
	return nil
}

func describe[S fmt.Stringer](steps []S) []string {
	texts := make([]string, len(steps))
	for i, step := range steps {
		texts[i] = step.String()
	}
	return texts
}
