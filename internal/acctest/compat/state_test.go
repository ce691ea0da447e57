package compat

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox/apsara"
)

var record = flag.Bool("record", false, "save this build's state in each folder of testdata that has none")

func TestSavedStatesOpenWithAnEmptyPlan(t *testing.T) {
	releases, _ := filepath.Glob("testdata/*")
	if len(releases) == 0 {
		t.Fatal("testdata is empty")
	}
	for _, release := range releases {
		t.Run(filepath.Base(release), func(t *testing.T) {
			acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) { open(t, cli, release) })
		})
	}
}

func open(t *testing.T, cli acctest.CLI, release string) {
	w := acctest.NewWorld(t)
	w.MountRocketMQ(apsara.Options{}).SetContactGroups("on-call")
	w.CreateTopic("events")
	w.CreateSubscription(&pubsubpb.Subscription{
		Name: "theirs", Topic: "events",
		RetryPolicy: &pubsubpb.RetryPolicy{MinimumBackoff: durationpb.New(3 * time.Second), MaximumBackoff: durationpb.New(7 * time.Second)},
	})
	config, saved := read(t, filepath.Join(release, "main.tf")), filepath.Join(release, "state.json")
	maker := w.Workspace(cli, config)
	maker.Apply()
	if _, err := os.Stat(saved); *record && err != nil {
		if err := os.WriteFile(saved, []byte(maker.ReadFile("terraform.tfstate")), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	ws := w.Workspace(cli, config)
	ws.WriteFile("terraform.tfstate", read(t, saved))
	ws.WantEmptyPlan()
	ws.Plan("-refresh=false").Want(0)

	// The private state must open too: it has the retry policy to put back.
	ws.Destroy()
	w.WantObjects("topics/events", "subscriptions/theirs")
	if retry := w.Subscription("theirs").RetryPolicy; retry.GetMaximumBackoff().AsDuration() != 7*time.Second {
		t.Errorf("the owner's retry policy is now %v", retry)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
