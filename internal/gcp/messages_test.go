package gcp

import (
	"slices"
	"testing"
)

func TestChunksKeepBothLimits(t *testing.T) {
	for _, tc := range []struct{ sizes, lengths []int }{
		{nil, nil},
		{[]int{4, 6, 1}, []int{2, 1}},
		{[]int{1, 99, 1}, []int{1, 1, 1}},
		{make([]int, 2*MaxBatch+1), []int{MaxBatch, MaxBatch, 1}},
	} {
		var lengths []int
		for chunk := range chunks(tc.sizes, 10, func(size int) int { return size }) {
			lengths = append(lengths, len(chunk))
		}
		if !slices.Equal(lengths, tc.lengths) {
			t.Errorf("chunks of %v, want %v", lengths, tc.lengths)
		}
	}
}
