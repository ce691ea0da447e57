package connection

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	cloudScope = "https://www.googleapis.com/auth/cloud-platform"
	pool       = "//iam.googleapis.com/projects/123/locations/global/workloadIdentityPools/ci/providers/github"

	keyAccount = "key@test-project.iam.gserviceaccount.com"
	deployer   = "deployer@test-project.iam.gserviceaccount.com"
	person     = "person@example.com"
	workload   = "federated workload"
	machine    = "machine@test-project.iam.gserviceaccount.com"

	refreshToken = "refresh-token-of-the-person"
	clientSecret = "client-secret-of-gcloud"
	subjectToken = "subject-token-of-the-workload"
)

var signingKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

func privateKeyPEM() string {
	der, _ := x509.MarshalPKCS8PrivateKey(signingKey())
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func keyJSON(universe string) string {
	return fmt.Sprintf(`{
  "type": "service_account",
  "private_key_id": "1",
  "private_key": %s,
  "client_email": %q,
  "token_uri": "https://oauth2.googleapis.com/token",
  "universe_domain": %q
}
`, quote(privateKeyPEM()), keyAccount, universe)
}

func key() string { return keyJSON("googleapis.com") }

// userJSON is what `gcloud auth application-default login` saves.
func userJSON(quotaProject string) string {
	return fmt.Sprintf(`{"type": "authorized_user", "client_id": "gcloud", "client_secret": %q, "refresh_token": %q, "quota_project_id": %q}`,
		clientSecret, refreshToken, quotaProject)
}

// federationJSON exchanges the token in a file and then, if an account is named, acts as that.
func federationJSON(tokenFile, account string) string {
	if account != "" {
		account = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/" + account + ":generateAccessToken"
	}
	return fmt.Sprintf(`{"type": "external_account", "audience": %q, "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
  "token_url": "https://sts.googleapis.com/v1/token", "service_account_impersonation_url": %q, "credential_source": {"file": %q}}`,
		pool, account, tokenFile)
}

// issuer is Google's token services. A token's identity tells how it was got, as in "a > b > c" where a acts as c through b.
type issuer struct {
	lock          sync.Mutex
	identities    map[string]string // by token
	assertions    []string
	exchanges     int // requests for a token, granted or not
	metadataCalls int
	behaviour
}

type behaviour struct {
	outages         int  // how many exchanges fail first
	revoked         bool // every exchange is refused
	noImpersonation bool
	onMachine       bool // the metadata server has an account
	shortLived      bool // tokens are due for renewal as they are issued
}

func newIssuer() *issuer { return &issuer{identities: map[string]string{}} }

func (i *issuer) locked(f func()) {
	i.lock.Lock()
	defer i.lock.Unlock()
	f()
}

func (i *issuer) behave(b behaviour) { i.locked(func() { i.behaviour = b }) }

func (i *issuer) counts() (exchanges, metadataCalls int) {
	i.locked(func() { exchanges, metadataCalls = i.exchanges, i.metadataCalls })
	return exchanges, metadataCalls
}

func (i *issuer) issue(identity string) string {
	token := "token-" + rand.Text()
	i.locked(func() { i.identities[token] = identity })
	return token
}

// secrets are all that would let a reader of a log sign in.
func (i *issuer) secrets() []string {
	secrets := []string{refreshToken, clientSecret, subjectToken, strings.Split(privateKeyPEM(), "\n")[5]}
	i.locked(func() {
		secrets = append(secrets, i.assertions...)
		for token := range i.identities {
			secrets = append(secrets, token)
		}
	})
	return secrets
}

// bearer names who sent a request, or nobody. Outside Google's own universe a key signs its own token.
func (i *issuer) bearer(r *http.Request) (identity string) {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if i.locked(func() { identity = i.identities[token] }); identity == "" && strings.Contains(r.Host, otherUniverse) {
		return signer(token)
	}
	return identity
}

// signer is the account that signed a JWT for the cloud scope, or nobody.
func signer(jwt string) string {
	parts := strings.Split(jwt, ".")
	if len(parts) != 3 {
		return ""
	}
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	var claims struct{ Iss, Scope string }
	if rsa.VerifyPKCS1v15(&signingKey().PublicKey, crypto.SHA256, digest[:], signature) != nil ||
		json.Unmarshal(payload, &claims) != nil || claims.Scope != cloudScope {
		return ""
	}
	return claims.Iss
}

func (i *issuer) tokenRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("POST oauth2.googleapis.com/token", i.exchange(func(r *http.Request) string {
		if assertion := r.FormValue("assertion"); assertion != "" {
			i.locked(func() { i.assertions = append(i.assertions, assertion) })
			return signer(assertion)
		}
		if r.FormValue("refresh_token") == refreshToken && r.FormValue("client_secret") == clientSecret {
			return person
		}
		return ""
	}))
	mux.Handle("POST sts.googleapis.com/v1/token", i.exchange(func(r *http.Request) string {
		if r.FormValue("subject_token") == subjectToken && r.FormValue("audience") == pool && r.FormValue("scope") == cloudScope {
			return workload
		}
		return ""
	}))
	for _, universe := range []string{"googleapis.com", otherUniverse} {
		mux.HandleFunc("POST iamcredentials."+universe+"/v1/projects/-/serviceAccounts/{call}", i.impersonate)
	}
	return mux
}

func (i *issuer) exchange(identify func(*http.Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var now behaviour
		i.locked(func() { now, i.exchanges, i.outages = i.behaviour, i.exchanges+1, i.outages-1 })
		switch identity := identify(r); {
		case now.outages > 0:
			reply(w, http.StatusBadGateway, `{"error": "internal_failure"}`)
		case now.revoked || identity == "":
			reply(w, http.StatusBadRequest, `{"error": "invalid_grant", "error_description": "The grant has expired or was revoked."}`)
		case now.shortLived:
			i.grant(w, identity, time.Minute)
		default:
			i.grant(w, identity, time.Hour)
		}
	}
}

func (i *issuer) grant(w http.ResponseWriter, identity string, life time.Duration) {
	reply(w, http.StatusOK, `{"access_token": %q, "token_type": "Bearer", "expires_in": %.0f}`, i.issue(identity), life.Seconds())
}

func (i *issuer) impersonate(w http.ResponseWriter, r *http.Request) {
	var body struct{ Delegates, Scope []string }
	_ = json.NewDecoder(r.Body).Decode(&body)
	var forbidden bool
	i.locked(func() { forbidden = i.noImpersonation })
	chain := []string{i.bearer(r)}
	for _, delegate := range body.Delegates {
		chain = append(chain, strings.TrimPrefix(delegate, "projects/-/serviceAccounts/"))
	}
	chain = append(chain, strings.TrimSuffix(r.PathValue("call"), ":generateAccessToken"))
	switch {
	case chain[0] == "":
		reply(w, http.StatusUnauthorized, `{"error": {"code": 401, "message": "Request had invalid authentication credentials."}}`)
	case forbidden || !slices.Contains(body.Scope, cloudScope):
		reply(w, http.StatusForbidden, `{"error": {"code": 403, "message": "Permission 'iam.serviceAccounts.getAccessToken' denied."}}`)
	default:
		reply(w, http.StatusOK, `{"accessToken": %q, "expireTime": %q}`, i.issue(strings.Join(chain, " > ")), time.Now().Add(time.Hour).Format(time.RFC3339))
	}
}

func (i *issuer) serveMetadata(w http.ResponseWriter, r *http.Request) {
	var present bool
	i.locked(func() { present, i.metadataCalls = i.onMachine, i.metadataCalls+1 })
	if present && strings.HasSuffix(r.URL.Path, "/service-accounts/default/token") {
		i.grant(w, machine, time.Hour)
	} else {
		http.NotFound(w, r)
	}
}
