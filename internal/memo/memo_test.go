package memo

import (
	"errors"
	"io"
	"testing"
)

func TestWhatIsReadAgain(t *testing.T) {
	m := Map[string, int]{Keep: func(err error) bool { return errors.Is(err, io.EOF) }}
	reads := 0
	for i, c := range []struct {
		get  func(string, func() (int, error)) (int, error)
		key  string
		err  error
		want int // the number of the read that answers
	}{
		{m.Once, "a", nil, 1},
		{m.Once, "a", nil, 1},
		{m.Fresh, "a", nil, 2},
		{m.Once, "a", nil, 2},
		{m.Once, "fault", io.ErrClosedPipe, 3},
		{m.Once, "fault", nil, 4},
		{m.Once, "kept", io.EOF, 5},
		{m.Once, "kept", io.EOF, 5},
	} {
		if got, err := c.get(c.key, func() (int, error) { reads++; return reads, c.err }); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("call %d got read %d and %v, want %d and %v", i, got, err, c.want, c.err)
		}
	}
}
