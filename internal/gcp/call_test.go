package gcp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// hang stands for a reply that never comes.
const hang = codes.Code(99)

// script makes a call whose attempts end with these codes, the last for ever.
func script(ctx context.Context, c *Client, o op, replies ...codes.Code) (attempts int, err error) {
	err = do(ctx, c, func() (struct{}, error) { return struct{}{}, nil }, o, func(ctx context.Context, _ struct{}) (struct{}, error) {
		code := replies[min(attempts, len(replies)-1)]
		if attempts++; code == hang {
			<-ctx.Done()
			return struct{}{}, status.FromContextError(ctx.Err()).Err()
		}
		return struct{}{}, status.Error(code, "scripted")
	})
	return attempts, err
}

func TestRetries(t *testing.T) {
	type replies = []codes.Code
	for name, tc := range map[string]struct {
		etag     bool
		replies  replies
		attempts int
		code     codes.Code
		repeated bool
	}{
		"a refusal is final":             {false, replies{codes.PermissionDenied}, 1, codes.PermissionDenied, false},
		"a fault passes":                 {false, replies{codes.Unavailable, codes.Internal, codes.OK}, 3, codes.OK, false},
		"a hang is cut off":              {false, replies{hang, codes.OK}, 2, codes.OK, false},
		"an outage ends the call":        {false, replies{codes.Unavailable}, maxFaults, codes.Unavailable, true},
		"a lost reply may have applied":  {false, replies{codes.Unavailable, codes.AlreadyExists}, 2, codes.AlreadyExists, true},
		"a quota error has not":          {false, replies{codes.ResourceExhausted, codes.AlreadyExists}, 2, codes.AlreadyExists, false},
		"quota errors are not faults":    {false, append(slices.Repeat(replies{codes.ResourceExhausted}, 30), codes.OK), 31, codes.OK, false},
		"a conflict passes":              {false, replies{codes.Aborted, codes.OK}, 2, codes.OK, false},
		"a stale etag is for the caller": {true, replies{codes.Aborted}, 1, codes.Aborted, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := offlineClient(t)
			synctest.Test(t, func(t *testing.T) {
				attempts, err := script(t.Context(), c, op{method: "Call", route: "name", etag: tc.etag}, tc.replies...)
				got := &Error{}
				if err != nil && !errors.As(err, &got) || attempts != tc.attempts || got.Code != tc.code || got.Repeated != tc.repeated {
					t.Errorf("got %v (repeated: %v) after %d attempts", err, got.Repeated, attempts)
				}
			})
		})
	}
}

func TestExhaustedQuotaEndsTheWait(t *testing.T) {
	c := offlineClient(t)
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := script(t.Context(), c, op{method: "Call", route: "name"}, codes.ResourceExhausted)
		if took := time.Since(start); err == nil || !strings.Contains(err.Error(), "-parallelism") || (maxQuotaWait-took).Abs() > 10*time.Second {
			t.Errorf("got %v after %v", err, took)
		}
	})
}

func TestTimeoutTellsWhatTheServiceSaid(t *testing.T) {
	c := offlineClient(t)
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := script(ctx, c, op{method: "Call"}, codes.ResourceExhausted)
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "ResourceExhausted") {
			t.Errorf("got %v", err)
		}
	})
}

func TestPages(t *testing.T) {
	list := func(next map[string]string) ([]string, error) {
		return pages(func(token string) ([]string, string, error) { return strings.Fields(token), next[token], nil })
	}
	if got, err := list(map[string]string{"": "a", "a": "b"}); err != nil || !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("after an empty first page got %q, %v", got, err)
	}
	if _, err := list(map[string]string{"": "a", "a": "a"}); err == nil {
		t.Error("a token that repeats was followed to an end")
	}
}
