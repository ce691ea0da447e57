package connection

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox/apsara"
)

func TestNoSecretReachesLogsOrState(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		g := newGoogle(t)
		config := ""
		for alias, argument := range map[string]string{
			"key":        "credentials = " + quote(key()),
			"person":     "credentials = " + quote(userJSON("")),
			"federation": "credentials = " + quote(federationJSON(g.file(subjectToken), deployer)),
			"token":      fmt.Sprintf("access_token = %q\nimpersonate_service_account = %q", g.issue(person), deployer),
		} {
			config += fmt.Sprintf(`
provider "deadletter" {
  alias = %[1]q
  %[2]s
}
resource "deadletter_pipeline" %[1]q {
  provider = deadletter.%[1]s
  name     = "%[1]s-worker"
  topic    = "%[1]s-events"
  alert {}
}`, alias, argument)
		}
		// The last variable makes Google's libraries print whole requests, unless they are given another logger.
		ws := acctest.NewWorkspace(t, cli, g.env("TF_LOG=trace", "TF_LOG_PATH=trace.log", "GOOGLE_SDK_GO_LOGGING_LEVEL=debug")...).Config(config)
		result := ws.Apply()
		log := ws.ReadFile("trace.log")
		if !strings.Contains(log, "method=CreateSubscription") || !strings.Contains(log, "method=CreateAlertPolicy") {
			t.Fatal("the log does not show the calls")
		}
		for place, text := range map[string]string{"log": log, "output": result.Stdout + result.Stderr, "state": ws.ReadFile("terraform.tfstate")} {
			for _, secret := range g.secrets() {
				if strings.Contains(text, secret) {
					t.Errorf("the %s holds %q", place, secret)
				}
			}
		}
	})
}

func (g *google) wantUntouched() {
	g.t.Helper()
	if _, metadataCalls := g.counts(); metadataCalls > 0 || len(g.hostsAsked()) > 0 {
		g.t.Fatalf("%d calls to the metadata server, and connections to %q", metadataCalls, g.hostsAsked())
	}
}

func TestNothingIsLookedUpBeforeItIsNeeded(t *testing.T) {
	t.Parallel()
	cli := acctest.AnyCLI(t)
	t.Run("validate", func(t *testing.T) {
		t.Parallel()
		g := newGoogle(t)
		g.workspace(cli, "").Run("validate").Want(0)
		g.wantUntouched()
	})
	t.Run("RocketMQ alone", func(t *testing.T) {
		t.Parallel()
		g := newGoogle(t)
		g.MountRocketMQ(apsara.Options{AccessKey: "id", SecretKey: "secret"})
		ws := acctest.NewWorkspace(t, cli, g.env("GOOGLE_PROJECT=", "ALICLOUD_REGION=cn-hangzhou", "ALICLOUD_ACCESS_KEY=id",
			"ALICLOUD_SECRET_KEY=secret", "ALIBABA_CLOUD_ENDPOINT_ROCKETMQ=http://"+g.Sandbox.Addr(), "ALIBABA_CLOUD_ENDPOINT_CMS=http://"+g.Sandbox.Addr())...)
		ws.Config(fmt.Sprintf(`
resource "deadletter_rocketmq_pipeline" "orders" {
  instance_id    = %q
  consumer_group = "worker"
  topic          = "orders"
}`, apsara.DefaultInstance)).Apply()
		ws.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "gone.json")
		ws.WantEmptyPlan()
		g.wantUntouched()
	})
	t.Run("emulator", func(t *testing.T) {
		t.Parallel()
		g := newGoogle(t)
		g.audit("DEADLETTER_EMULATOR_HOST="+g.Sandbox.Addr(), "GOOGLE_CREDENTIALS="+key()).Want(0, "audited")
		g.wantUntouched()
		for _, call := range g.Sandbox.Calls() {
			if call.Header.Get("Authorization") != "" || !strings.HasPrefix(call.Header.Get("User-Agent"), "terraform-provider-deadletter/"+acctest.Version) {
				t.Errorf("%s came with %v", call.Method, call.Header)
			}
		}
	})
}
