package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestSandboxPrintsItsAddressAndStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out, stdout := io.Pipe()
	exit := make(chan int)
	go func() {
		code := Run(ctx, "test", []string{"sandbox", "--no-idle-samples", "--empty-seeks"}, nil, stdout, io.Discard)
		stdout.Close()
		exit <- code
	}()
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.Get("http://" + strings.TrimSpace(line) + "/v1/projects/demo-project/topics")
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	cancel()
	if code := <-exit; code != exitOK || resp.StatusCode != http.StatusOK {
		t.Errorf("exit code %d, status %d", code, resp.StatusCode)
	}
}
