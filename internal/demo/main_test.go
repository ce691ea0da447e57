package main

import (
	"path/filepath"
	"testing"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
)

func TestTheStoryHolds(t *testing.T) {
	if err := run(acctest.AnyCLI(t).Path, acctest.Binary(t), filepath.Join(acctest.Root(), "examples", "demo")); err != nil {
		t.Fatal(err)
	}
}
