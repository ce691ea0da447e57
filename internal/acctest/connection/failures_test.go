package connection

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
)

func TestBadCredentialsAreNamed(t *testing.T) {
	t.Parallel()
	type env = []string
	set := func(entries ...string) func(*google) env { return func(*google) env { return entries } }
	for _, tc := range []struct {
		name      string
		behaviour behaviour
		env       func(*google) env
		want      []string
	}{
		{"none", behaviour{}, set(), []string{"no credentials were given", "Set credentials (GOOGLE_CREDENTIALS)"}},
		{"missing file", behaviour{}, set("GOOGLE_APPLICATION_CREDENTIALS=gone.json"), []string{"with GOOGLE_APPLICATION_CREDENTIALS", "no such file"}},
		{"key in base64", behaviour{}, set("GOOGLE_CREDENTIALS=" + base64.StdEncoding.EncodeToString([]byte(key()))), []string{"must be decoded first"}},
		{"key in quotes", behaviour{}, set("GOOGLE_CREDENTIALS='" + key() + "'"), []string{"neither JSON nor the path"}},
		{"key cut short", behaviour{}, set("GCLOUD_KEYFILE_JSON=" + key()[:1500]), []string{"with GCLOUD_KEYFILE_JSON", "not a JSON object"}},
		{"key damaged", behaviour{}, set("GOOGLE_CREDENTIALS=" + strings.ReplaceAll(key(), `\n`, `\\n`)), []string{"Check that the key is whole"}},
		{"key deleted", behaviour{revoked: true}, set("GOOGLE_CREDENTIALS=" + key()), []string{"invalid_grant", "disabled or deleted"}},
		{"key of another universe", behaviour{}, set("GOOGLE_CREDENTIALS=" + keyJSON(otherUniverse)), []string{"the key is for " + otherUniverse}},
		{"sign-in expired", behaviour{revoked: true}, set("GOOGLE_CREDENTIALS=" + userJSON("")), []string{"invalid_grant", "Sign in again"}},
		{"token with a warning before it", behaviour{}, func(g *google) env {
			return env{"GOOGLE_OAUTH_ACCESS_TOKEN=WARNING: impersonating\n" + g.issue(person)}
		}, []string{"with GOOGLE_OAUTH_ACCESS_TOKEN", "line breaks"}},
		{"workload's token expired", behaviour{revoked: true}, func(g *google) env {
			return env{"GOOGLE_CREDENTIALS=" + federationJSON(g.file(subjectToken), deployer)}
		}, []string{"invalid_grant", "identity pool admits it"}},
		{"workload's token missing", behaviour{}, set("GOOGLE_CREDENTIALS=" + federationJSON("gone.jwt", "")), []string{"gone.jwt"}},
		{"impersonation denied", behaviour{noImpersonation: true}, set("GOOGLE_CREDENTIALS="+key(), "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT="+deployer),
			[]string{"as " + deployer, "roles/iam.serviceAccountTokenCreator"}},
		{"impersonation with an expired token", behaviour{}, set("GOOGLE_OAUTH_ACCESS_TOKEN=old", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT="+deployer),
			[]string{"is not renewed"}},
		{"unknown authority, for a token", behaviour{}, set("GOOGLE_CREDENTIALS="+key(), "SSL_CERT_FILE="), []string{"If a proxy inspects TLS"}},
		{"unknown authority, for a call", behaviour{}, func(g *google) env {
			return env{"GOOGLE_OAUTH_ACCESS_TOKEN=" + g.issue(person), "SSL_CERT_FILE="}
		}, []string{"If a proxy inspects TLS"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			g := newGoogle(t)
			g.behave(tc.behaviour)
			result := g.audit(tc.env(g)...).Want(1, tc.want...).WantNot(g.secrets()...)
			t.Log(result.Stderr)
			if lines := strings.Count(strings.TrimSpace(result.Stderr), "\n") + 1; lines != 1 {
				t.Errorf("want one line: %s", result)
			}
			if exchanges, _ := g.counts(); exchanges > 1 || len(g.requests()) > 0 {
				t.Errorf("asked for a token %d times, and called %+v", exchanges, g.requests())
			}
		})
	}
}

// A second attempt at any call would show in the provider's log.
func TestApplyFailsOnceAndAtOnce(t *testing.T) {
	t.Parallel()
	cli := acctest.AnyCLI(t)
	for _, tc := range []struct {
		name, arguments string
		prepare         func(*google)
		want            []string
	}{
		{"no credentials", "", func(*google) {}, []string{"cannot sign in to Google Cloud", "gcloud auth application-default login"}},
		{"token expired", `access_token = "old"`, func(*google) {}, []string{"Google does not accept access_token", "is not renewed"}},
		{"key deleted", "credentials = " + quote(key()), func(g *google) { g.behave(behaviour{revoked: true}) }, []string{"with credentials", "invalid_grant"}},
		{"Pub/Sub is off", "credentials = " + quote(key()), func(g *google) { g.disable("pubsub.googleapis.com") },
			[]string{"pubsub.googleapis.com is not enabled", "gcloud services enable"}},
		{"Resource Manager is off", "credentials = " + quote(key()), func(g *google) { g.disable("cloudresourcemanager.googleapis.com") },
			[]string{"cloudresourcemanager.googleapis.com is not enabled", "gcloud services enable", "project_number"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			g := newGoogle(t)
			tc.prepare(g)
			ws := g.workspace(cli, tc.arguments, "TF_LOG_PROVIDER=debug", "TF_LOG_PATH=provider.log")
			result := ws.TryApply().Want(1, tc.want...).WantNot("needs the permission").WantNot(g.secrets()...)
			t.Log(result.Stderr)
			if errors := strings.Count(result.Stderr, "Error: "); errors != 1 {
				t.Errorf("want one error: %s", result)
			}
			if log := ws.ReadFile("provider.log"); !strings.Contains(log, "attempt=1") || strings.Contains(log, "attempt=2") {
				t.Errorf("want a first attempt and no second:\n%s", log)
			}
			g.WantObjects()
		})
	}
}

func TestLostCredentialsAreNotReadAsDeletion(t *testing.T) {
	t.Parallel()
	g := newGoogle(t)
	ws := g.workspace(acctest.AnyCLI(t), "", "GOOGLE_CREDENTIALS="+key(), "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT="+deployer)
	ws.Apply()
	g.behave(behaviour{noImpersonation: true})
	ws.TryApply("-refresh-only").Want(1, "roles/iam.serviceAccountTokenCreator").WantNot("grant-unverified")
	g.behave(behaviour{})
	ws.WantEmptyPlan()
}
