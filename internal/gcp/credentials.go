package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/credentials/impersonate"
	"github.com/mitchellh/go-homedir"
	"google.golang.org/api/option"
)

const cloudScope = "https://www.googleapis.com/auth/cloud-platform"

// authOptions finds the credentials, for every service alike.
func (c Config) authOptions() ([]option.ClientOption, error) {
	creds, err := c.baseCredentials()
	if err == nil && c.Impersonate != "" {
		creds, err = impersonate.NewCredentials(&impersonate.CredentialsOptions{
			Credentials: creds, TargetPrincipal: c.Impersonate, Delegates: c.Delegates,
			Scopes: []string{cloudScope}, UniverseDomain: c.UniverseDomain,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("no usable Google credentials: %w. Set credentials or access_token, "+
			"or run `gcloud auth application-default login`", err)
	}
	options := []option.ClientOption{
		option.WithAuthCredentials(creds), option.WithUniverseDomain(c.UniverseDomain),
		option.WithUserAgent(c.userAgent()), option.WithTelemetryDisabled(),
	}
	if project := cmp.Or(c.BillingProject, c.Project); c.UserProjectOverride != nil && *c.UserProjectOverride && project != "" {
		options = append(options, option.WithQuotaProject(project))
	}
	return options, nil
}

func (c Config) userAgent() string { return "terraform-provider-deadletter/" + c.Version }

type staticToken string

func (t staticToken) Token(context.Context) (*auth.Token, error) {
	return &auth.Token{Value: string(t), Type: "Bearer"}, nil
}

func (c Config) baseCredentials() (*auth.Credentials, error) {
	detect := &credentials.DetectOptions{Scopes: []string{cloudScope}, UniverseDomain: c.UniverseDomain}
	switch {
	case c.AccessToken != "":
		return auth.NewCredentials(&auth.CredentialsOptions{
			TokenProvider: staticToken(strings.TrimSpace(c.AccessToken)),
			UniverseDomainProvider: auth.CredentialsPropertyFunc(func(context.Context) (string, error) {
				return c.UniverseDomain, nil
			}),
		}), nil
	case c.Credentials == "":
		return credentials.DetectDefault(detect)
	}
	key, err := readKey(strings.TrimSpace(c.Credentials))
	if err != nil {
		return nil, err
	}
	var file struct{ Type credentials.CredType }
	if json.Unmarshal(key, &file) != nil || file.Type == "" {
		return nil, errors.New("credentials is not the JSON of a key file")
	}
	return credentials.NewCredentialsFromJSON(file.Type, key, detect)
}

// readKey never quotes its argument in an error: what is taken for a path may be a mangled key.
func readKey(pathOrJSON string) ([]byte, error) {
	if strings.HasPrefix(pathOrJSON, "{") {
		return []byte(pathOrJSON), nil
	}
	path, err := homedir.Expand(pathOrJSON)
	if err != nil {
		return nil, err
	}
	key, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("credentials is neither JSON nor the path of a readable file: %w", pathErr.Err)
	}
	return key, err
}
