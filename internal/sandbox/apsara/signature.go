package apsara

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

const algorithm = "ACS3-HMAC-SHA256"

var authorization = regexp.MustCompile(`^` + algorithm + ` Credential=([^,]+),SignedHeaders=([^,]+),Signature=([0-9a-f]+)$`)

// verify checks a request's signature, if the stand-in was given keys.
func (s *Service) verify(r *http.Request, body []byte) error {
	if s.options.SecretKey == "" || r.Header.Get(sandbox.BackstageHeader) != "" {
		return nil
	}
	match := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if match == nil {
		return refuse("IncompleteSignature", "The request is not signed with %s.", algorithm)
	}
	key, signedHeaders, signature := match[1], match[2], match[3]
	if key != s.options.AccessKey {
		return &refusal{http.StatusNotFound, "InvalidAccessKeyId.NotFound", "Specified access key is not found."}
	}
	var headers strings.Builder
	for name := range strings.SplitSeq(signedHeaders, ";") {
		value := r.Header.Get(name)
		if name == "host" {
			value = r.Host
		}
		fmt.Fprintf(&headers, "%s:%s\n", name, strings.TrimSpace(value))
	}
	canonical := strings.Join([]string{
		r.Method, r.URL.EscapedPath(), strings.ReplaceAll(r.URL.Query().Encode(), "+", "%20"), headers.String(), signedHeaders, hash(body),
	}, "\n")
	mac := hmac.New(sha256.New, []byte(s.options.SecretKey))
	mac.Write([]byte(algorithm + "\n" + hash([]byte(canonical))))
	if !hmac.Equal([]byte(hex.EncodeToString(mac.Sum(nil))), []byte(signature)) {
		return refuse("SignatureDoesNotMatch", "Specified signature does not match our calculation. server CanonicalRequest is [%s]", canonical)
	}
	return nil
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
