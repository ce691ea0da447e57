package acctest

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// WatchPeakMiB follows the run to its end and returns its peak resident memory. It needs Linux's /proc: the figure
// that comes with the exit status starts from the test's own memory, sandbox and all.
func (p *Process) WatchPeakMiB() float64 {
	p.t.Helper()
	var peakKiB float64
	for ; p.Running(); time.Sleep(2 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)) // gone once the run has ended
		if _, line, ok := strings.Cut(string(status), "VmHWM:"); ok {
			_, err := fmt.Sscan(line, &peakKiB)
			must(p.t, err)
		}
	}
	if peakKiB == 0 {
		p.t.Fatal("the run's memory could not be read from /proc")
	}
	return peakKiB / 1024
}
