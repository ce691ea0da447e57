package gcp

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

func TestPartialMetricIsNotAnEmptyBacklog(t *testing.T) {
	for body, complete := range map[string]bool{
		`{}`:                                  true,
		`{"executionErrors": [{"code": 14}]}`: false,
		`{"unreachable": ["europe-west1"]}`:   false,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
		c, err := New(Config{EmulatorHost: server.Listener.Addr().String()})
		if err != nil {
			t.Fatal(err)
		}
		_, err = c.Backlog(t.Context(), pipeline.Ref{Kind: pipeline.KindSubscription, Project: "test-project", ID: "worker"})
		if (err == nil) != complete {
			t.Errorf("%s gave %v", body, err)
		}
		server.Close()
	}
}
