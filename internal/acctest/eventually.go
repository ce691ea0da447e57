package acctest

import (
	"testing"
	"time"
)

// patience bounds a wait for something that should happen. Only a failing test waits it out.
const patience = 3 * time.Minute

// Eventually polls until the condition holds. What completes "waiting until".
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up after %v waiting until %s", patience, what)
		}
	}
}
