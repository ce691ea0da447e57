package gcp

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/api/googleapi"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// offlineClient needs no connection as long as the test makes up the replies.
func offlineClient(t *testing.T) *Client {
	t.Setenv("DEADLETTER_EMULATOR_HOST", "")
	t.Setenv("GOOGLE_IMPERSONATE_SERVICE_ACCOUNT", "")
	c, err := New(Config{AccessToken: "token", Project: "test-project", PubSubEndpoint: "127.0.0.1:1"})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func overGRPC(code codes.Code, message, reason string) error {
	st, _ := status.New(code, message).WithDetails(&errdetails.ErrorInfo{Reason: reason})
	return st.Err()
}

func overREST(code int, body string) error {
	reply := httptest.NewRecorder()
	reply.WriteHeader(code)
	_, _ = reply.WriteString(body)
	return googleapi.CheckResponse(reply.Result())
}

func envelope(status, message string) string {
	return fmt.Sprintf(`{"error": {"status": %q, "message": %q}}`, status, message)
}

func TestClassify(t *testing.T) {
	c := offlineClient(t)
	for name, tc := range map[string]struct {
		err     error
		code    codes.Code
		retried bool
		advice  string
	}{
		"missing":          {overGRPC(codes.NotFound, "Resource not found", ""), codes.NotFound, false, ""},
		"hidden project":   {overGRPC(codes.NotFound, "Requested project not found or user does not have access to it", ""), codes.PermissionDenied, false, "pubsub.topics.get"},
		"unavailable":      {overGRPC(codes.Unavailable, "try later", ""), codes.Unavailable, true, ""},
		"internal":         {overGRPC(codes.Internal, "oops", ""), codes.Internal, true, ""},
		"aborted":          {overGRPC(codes.Aborted, "raced", ""), codes.Aborted, true, ""},
		"invalid":          {overGRPC(codes.InvalidArgument, "bad filter", ""), codes.InvalidArgument, false, ""},
		"new project":      {overGRPC(codes.FailedPrecondition, "Please retry this operation", ""), codes.FailedPrecondition, true, ""},
		"denied":           {overGRPC(codes.PermissionDenied, "User not authorized", ""), codes.PermissionDenied, false, "pubsub.topics.get (roles/pubsub.viewer"},
		"denied, by name":  {overGRPC(codes.PermissionDenied, "lacks iam.serviceAccounts.actAs", ""), codes.PermissionDenied, false, "roles/iam.serviceAccountUser"},
		"API off":          {overGRPC(codes.PermissionDenied, "off", "SERVICE_DISABLED"), codes.PermissionDenied, false, "gcloud services enable"},
		"quota project":    {overGRPC(codes.PermissionDenied, "no", "USER_PROJECT_DENIED"), codes.PermissionDenied, false, "serviceUsageConsumer"},
		"no quota project": {overGRPC(codes.PermissionDenied, "The API requires a quota project", "SERVICE_DISABLED"), codes.PermissionDenied, false, "user_project_override"},
		"scope":            {overGRPC(codes.PermissionDenied, "no", "ACCESS_TOKEN_SCOPE_INSUFFICIENT"), codes.PermissionDenied, false, "auth/cloud-platform"},
		"perimeter":        {overGRPC(codes.PermissionDenied, "prohibited", "SECURITY_POLICY_VIOLATED"), codes.PermissionDenied, false, ""},
		"expired":          {overGRPC(codes.Unauthenticated, "invalid credentials", ""), codes.Unauthenticated, false, "not renewed"},
		"quota as 403":     {overGRPC(codes.PermissionDenied, "slow down", "RATE_LIMIT_EXCEEDED"), codes.ResourceExhausted, true, "-parallelism"},
		"too many topics":  {overGRPC(codes.ResourceExhausted, "exceeded a limit of 10000 topics", ""), codes.FailedPrecondition, false, ""},
		"too large":        {overGRPC(codes.ResourceExhausted, "grpc: received message larger than max", ""), codes.FailedPrecondition, false, ""},
		"wrong endpoint":   {overGRPC(codes.Unimplemented, "unexpected HTTP status 404", ""), codes.Unimplemented, false, "127.0.0.1:1 a Pub/Sub endpoint"},

		"409 that exists":    {overREST(http.StatusConflict, envelope("ALREADY_EXISTS", "there")), codes.AlreadyExists, false, ""},
		"409 that raced":     {overREST(http.StatusConflict, envelope("ABORTED", "too many edits")), codes.Aborted, true, ""},
		"404 of a service":   {overREST(http.StatusNotFound, `{"error": {"message": "no such bucket"}}`), codes.NotFound, false, ""},
		"404 of a proxy":     {overREST(http.StatusNotFound, "<html>"), codes.Unimplemented, false, "endpoint"},
		"502 of a proxy":     {overREST(http.StatusBadGateway, "<html>"), codes.Unavailable, true, ""},
		"429":                {overREST(http.StatusTooManyRequests, ""), codes.ResourceExhausted, true, "-parallelism"},
		"BigQuery's rate":    {overREST(http.StatusForbidden, `{"error": {"message": "Exceeded rate limits"}}`), codes.ResourceExhausted, true, "-parallelism"},
		"API off, no reason": {overREST(http.StatusForbidden, envelope("PERMISSION_DENIED", "not used before or it is disabled")), codes.PermissionDenied, false, "services enable"},
		"broken connection":  {io.ErrUnexpectedEOF, codes.Unavailable, true, ""},
		"a call in a call":   {fmt.Errorf("listing: %w", &Error{Code: codes.PermissionDenied, advice: "kept"}), codes.PermissionDenied, false, "kept"},
	} {
		e := c.classify(t.Context(), op{method: "GetTopic", object: "orders", permission: "pubsub.topics.get", route: "topic"}, tc.err)
		retried := e.attempts > 1 || e.Code == codes.ResourceExhausted
		if e.Code != tc.code || retried != tc.retried || !strings.Contains(e.advice, tc.advice) || tc.advice == "" && e.advice != "" {
			t.Errorf("%s: got %v, retried %v, advice %q; want %v, %v, %q", name, e.Code, retried, e.advice, tc.code, tc.retried, tc.advice)
		}
		if errors.Is(e, ErrNotFound) != (tc.code == codes.NotFound) || Lasting(e) != (tc.code == codes.NotFound || tc.code == codes.PermissionDenied) {
			t.Errorf("%s: %v passes for another outcome", name, e)
		}
	}
}

func TestSignInFailureQuotesNoToken(t *testing.T) {
	const token = "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJjaSJ9.c2lnbmF0dXJl"
	text := origin{name: "credentials"}.failure(errors.New("unable to parse response: " + token + "\n")).Error()
	if want := "cannot sign in to Google Cloud with credentials: unable to parse response: (token)."; text != want {
		t.Errorf("got %q, want %q", text, want)
	}
}
