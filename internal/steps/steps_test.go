package steps_test

import (
	"context"
	"errors"
	"testing"

	"github.com/deadletter/terraform-provider-deadletter/internal/steps"
)

type step string

func (s step) String() string { return string(s) }

func TestFailureLetsItsStageFinishAndStartsNoOther(t *testing.T) {
	refused, failed := errors.New("refused"), make(chan struct{})
	stages := steps.Stages[step]{{"first"}, {"slow", "bad"}, {"last"}}
	err := stages.Run(t.Context(), func(ctx context.Context, s step) error {
		switch s {
		case "bad":
			defer close(failed)
			return refused
		case "slow":
			<-failed // never, if the steps of a stage ran in turn
		case "last":
			t.Error("a stage was started after a failure")
		}
		return ctx.Err()
	})
	const want = "bad: refused\n\nDone:\n  - first\n  - slow\n\nNot started:\n  - last"
	if failure, ok := errors.AsType[*steps.Failure](err); !ok || failure.Stage != 1 || !errors.Is(err, refused) || err.Error() != want {
		t.Errorf("got %#v, reading %q", err, err)
	}
}

func TestCancelStartsNoFurtherStep(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := steps.Stages[step]{{"first"}, {"second"}}.Run(ctx, func(_ context.Context, s step) error {
		if cancel(); s != "first" {
			t.Errorf("%s ran after the cancel", s)
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
