// Package alicloud calls ApsaraMQ for RocketMQ and CloudMonitor: credentials, signing, retries and typed errors.
// Wire types stop here.
package alicloud

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// Config says where the services are and who calls them. Its fields are those of the aliyun/alicloud provider.
type Config struct {
	Region string

	AccessKey, SecretKey, SecurityToken string
	Profile, SharedCredentialsFile      string
	ECSRoleName                         string
	CredentialsURI                      string
	AssumeRole                          Role
	OIDC                                OIDCRole

	RocketMQEndpoint, CMSEndpoint string
	Protocol                      string

	// EmulatorHost gets every call in plain text, with no proxy and no credential look-up.
	EmulatorHost string
	Version      string
}

// Role is a RAM role to assume.
type Role struct {
	ARN, SessionName, Policy, ExternalID string
	SessionSeconds                       int
}

// OIDCRole is a RAM role to assume with an OIDC token.
type OIDCRole struct {
	Role
	ProviderARN, Token, TokenFile string
}

// WithEnvironment fills what is not set from the variables that aliyun/alicloud reads.
func (c Config) WithEnvironment(getenv func(string) string) Config {
	fill := func(field *string, names ...string) {
		*field = strings.TrimSpace(*field)
		for _, name := range names {
			if *field == "" {
				*field = strings.TrimSpace(getenv(name))
			}
		}
	}
	fill(&c.Region, "ALICLOUD_REGION", "ALIBABA_CLOUD_REGION")
	fill(&c.AccessKey, "ALICLOUD_ACCESS_KEY", "ALIBABA_CLOUD_ACCESS_KEY_ID", "ALIBABACLOUD_ACCESS_KEY_ID")
	fill(&c.SecretKey, "ALICLOUD_SECRET_KEY", "ALIBABA_CLOUD_ACCESS_KEY_SECRET", "ALIBABACLOUD_ACCESS_KEY_SECRET")
	fill(&c.SecurityToken, "ALICLOUD_SECURITY_TOKEN", "ALIBABA_CLOUD_SECURITY_TOKEN", "ALIBABACLOUD_SECURITY_TOKEN")
	fill(&c.Profile, "ALICLOUD_PROFILE", "ALIBABA_CLOUD_PROFILE")
	fill(&c.SharedCredentialsFile, "ALICLOUD_SHARED_CREDENTIALS_FILE")
	if c.Profile != "" { // without one, the library's own chain reads this variable as an INI file
		fill(&c.SharedCredentialsFile, "ALIBABA_CLOUD_CREDENTIALS_FILE")
	}
	fill(&c.ECSRoleName, "ALICLOUD_ECS_ROLE_NAME", "ALIBABA_CLOUD_ECS_METADATA")
	fill(&c.CredentialsURI, "ALICLOUD_CREDENTIALS_URI", "ALIBABA_CLOUD_CREDENTIALS_URI")
	fill(&c.OIDC.ProviderARN, "ALIBABA_CLOUD_OIDC_PROVIDER_ARN")
	fill(&c.OIDC.Token, "ALIBABA_CLOUD_OIDC_TOKEN")
	fill(&c.OIDC.TokenFile, "ALIBABA_CLOUD_OIDC_TOKEN_FILE")
	fill(&c.AssumeRole.ARN, "ALICLOUD_ASSUME_ROLE_ARN")
	fill(&c.AssumeRole.SessionName, "ALICLOUD_ASSUME_ROLE_SESSION_NAME", "ALIBABA_CLOUD_ROLE_SESSION_NAME")
	fill(&c.OIDC.SessionName, "ALIBABA_CLOUD_ROLE_SESSION_NAME")
	// One variable names the role for both ways of assuming it, and it must be assumed only once.
	if c.usesOIDC() {
		fill(&c.OIDC.ARN, "ALIBABA_CLOUD_ROLE_ARN")
	} else {
		fill(&c.AssumeRole.ARN, "ALIBABA_CLOUD_ROLE_ARN")
	}
	fill(&c.RocketMQEndpoint, "ALIBABA_CLOUD_ENDPOINT_ROCKETMQ")
	fill(&c.CMSEndpoint, "ALIBABA_CLOUD_ENDPOINT_CMS")
	c.Region = strings.ToLower(c.Region)
	return c
}

func (c Config) usesOIDC() bool {
	return c.OIDC.ProviderARN != "" && c.AccessKey == "" && c.Profile == ""
}

var regionPattern = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)+$`)

// endpoint returns the scheme and host of a service, given the first label of its public host.
func (c Config) endpoint(label, custom string) (*url.URL, error) {
	switch {
	case c.EmulatorHost != "":
		return &url.URL{Scheme: "http", Host: c.EmulatorHost}, nil
	case custom != "":
	case c.Region == "":
		return nil, errors.New("no Alibaba Cloud region is set: give region in the provider's alicloud block, --region on the command line, or ALIBABA_CLOUD_REGION")
	case !regionPattern.MatchString(c.Region):
		return nil, fmt.Errorf("%q is not an Alibaba Cloud region, which looks like cn-hangzhou", c.Region)
	default:
		custom = label + "." + c.Region + ".aliyuncs.com"
	}
	text := custom
	if !strings.Contains(text, "://") {
		scheme := "https"
		if strings.EqualFold(c.Protocol, "http") {
			scheme = "http"
		}
		text = scheme + "://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || strings.Trim(u.Path, "/") != "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("%q is not an endpoint: give a host name, with a port if need be", custom)
	}
	return u, nil
}
