// Package gcp talks to Google Cloud: credentials, retries, quota and typed errors. Wire types stop here.
package gcp

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// Config is the provider's Google arguments. The zero value of each means "not given".
type Config struct {
	Project             string
	Credentials         string // a key file's path or its JSON
	AccessToken         string
	Impersonate         string
	Delegates           []string
	UserProjectOverride *bool
	BillingProject      string
	UniverseDomain      string
	PubSubEndpoint      string
	// EmulatorHost gets every call, in plain text and without credentials.
	EmulatorHost string

	Version string
	// Log, if set, is told of each attempt at a call.
	Log func(context.Context, Attempt)
}

// Attempt is one request and its outcome. It holds no credential and no payload.
type Attempt struct {
	Method, Object string
	Number         int // from 1
	Took           time.Duration
	Outcome        string // OK, or the error's code
}

func env(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

// complete fills what was not given from the environment variables of hashicorp/google, and checks the result.
// PUBSUB_EMULATOR_HOST is not among them: left in a shell, it must not redirect a plan.
func (c Config) complete() (Config, error) {
	c.Project = cmp.Or(c.Project, env("GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"))
	if c.Credentials == "" && c.AccessToken == "" {
		c.Credentials = env("GOOGLE_CREDENTIALS", "GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON")
		c.AccessToken = env("GOOGLE_OAUTH_ACCESS_TOKEN")
	}
	c.Impersonate = cmp.Or(c.Impersonate, env("GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"))
	c.BillingProject = cmp.Or(c.BillingProject, env("GOOGLE_BILLING_PROJECT"))
	c.UniverseDomain = cmp.Or(strings.TrimSpace(c.UniverseDomain), env("GOOGLE_CLOUD_UNIVERSE_DOMAIN"), "googleapis.com")
	c.PubSubEndpoint = cmp.Or(c.PubSubEndpoint, env("DEADLETTER_PUBSUB_ENDPOINT"), "pubsub."+c.UniverseDomain)
	c.EmulatorHost = cmp.Or(c.EmulatorHost, env("DEADLETTER_EMULATOR_HOST"))

	if text := env("USER_PROJECT_OVERRIDE"); text != "" && c.UserProjectOverride == nil {
		override, err := strconv.ParseBool(strings.ToLower(text))
		if err != nil {
			return c, fmt.Errorf("USER_PROJECT_OVERRIDE is %q: set it to true or false", text)
		}
		c.UserProjectOverride = &override
	}
	var err error
	if c.Project != "" {
		if c.Project, err = pipeline.ParseProject(c.Project); err != nil {
			return c, fmt.Errorf("project: %w", err)
		}
	}
	if c.PubSubEndpoint, err = hostPort(c.PubSubEndpoint, "https://", "443"); err != nil {
		return c, fmt.Errorf("pubsub_endpoint: %w", err)
	}
	if c.EmulatorHost != "" {
		if c.EmulatorHost, err = hostPort(c.EmulatorHost, "http://", ""); err != nil {
			return c, fmt.Errorf("emulator_host: %w", err)
		}
	}
	return c, nil
}

// hostPort reads host:port, also when it was pasted as a URL.
func hostPort(text, scheme, defaultPort string) (string, error) {
	address := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), scheme)
	address = strings.TrimSuffix(strings.TrimSuffix(address, "/"), "/v1")
	if !strings.Contains(address, ":") {
		address += ":" + defaultPort
	}
	host, port, err := net.SplitHostPort(address)
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil || host == "" || strings.Contains(host, "/") {
		return "", fmt.Errorf("%q is not an address: write HOST:PORT", text)
	}
	return address, nil
}
