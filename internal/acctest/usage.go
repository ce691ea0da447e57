package acctest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Usage is what a process has used.
type Usage struct {
	PeakMiB float64
	CPU     time.Duration
}

// Watch follows the run to its end. It returns the program's own usage and that of its children, such as providers:
// their summed time, and the peak of the largest. It needs Linux's /proc: the figures that come with the exit status
// mix the two, and start from the test's own memory, sandbox and all.
func (p *Process) Watch() (own, children Usage) {
	p.t.Helper()
	pid, seen := strconv.Itoa(p.cmd.Process.Pid), map[string]Usage{}
	for ; p.Running(); time.Sleep(10 * time.Millisecond) {
		pids := []string{pid}
		lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
		for _, list := range lists {
			text, _ := os.ReadFile(list)
			pids = append(pids, strings.Fields(string(text))...)
		}
		for _, pid := range pids {
			if usage, ok := readUsage(pid); ok {
				seen[pid] = usage
			}
		}
	}
	own = seen[pid]
	if delete(seen, pid); own.PeakMiB == 0 {
		p.t.Fatal("the run's memory could not be read from /proc")
	}
	for _, child := range seen {
		children.PeakMiB, children.CPU = max(children.PeakMiB, child.PeakMiB), children.CPU+child.CPU
	}
	return own, children
}

// readUsage fails once the process has ended.
func readUsage(pid string) (Usage, bool) {
	const tick = 10 * time.Millisecond // USER_HZ
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, rest, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(rest)
	var kib, user, system int64
	if len(fields) < 13 {
		return Usage{}, false
	}
	_, err := fmt.Sscan(fields[11]+" "+fields[12]+" "+peak, &user, &system, &kib)
	return Usage{PeakMiB: float64(kib) / 1024, CPU: time.Duration(user+system) * tick}, err == nil
}

// WatchPeakMiB is Watch for a program without children.
func (p *Process) WatchPeakMiB() float64 {
	p.t.Helper()
	own, _ := p.Watch()
	return own.PeakMiB
}
