package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"cloud.google.com/go/auth"
	"github.com/googleapis/gax-go/v2/apierror"
	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// The outcomes that callers act on, for errors.Is. pipeline.ErrUnsupported is another.
var (
	ErrNotFound     = errors.New("not found")
	ErrExists       = errors.New("already exists")
	ErrDenied       = errors.New("permission denied")
	ErrInvalid      = errors.New("invalid argument")
	ErrPrecondition = errors.New("failed precondition")
	errConflict     = errors.New("aborted")
)

// Lasting reports whether an error is an answer that asking again would not change.
func Lasting(err error) bool {
	return errors.Is(err, ErrNotFound) || errors.Is(err, ErrDenied) || errors.Is(err, pipeline.ErrUnsupported)
}

// Error is a call that failed.
type Error struct {
	Method, Object string
	Code           codes.Code
	Message        string // the service's
	// Repeated is set when an earlier attempt failed in a way that leaves open whether it was applied.
	Repeated bool

	advice      string
	unsupported bool
}

func (e *Error) Error() string {
	if e.unsupported {
		return fmt.Sprintf("%s is not offered by the emulator", e.Method)
	}
	text := fmt.Sprintf("%s on %s failed (%s): %s.", e.Method, e.Object, e.Code, strings.TrimRight(e.Message, ". \n"))
	return strings.TrimSpace(text + " " + e.advice)
}

// Is matches the package's sentinels.
func (e *Error) Is(target error) bool {
	if e.unsupported {
		return target == pipeline.ErrUnsupported
	}
	switch e.Code {
	case codes.NotFound:
		return target == ErrNotFound
	case codes.AlreadyExists:
		return target == ErrExists
	case codes.PermissionDenied:
		return target == ErrDenied
	case codes.InvalidArgument:
		return target == ErrInvalid
	case codes.FailedPrecondition:
		return target == ErrPrecondition
	case codes.Aborted:
		return target == errConflict
	default:
		return false
	}
}

func (e *Error) transient(o op) bool {
	switch e.Code {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Internal, codes.Unknown, codes.Canceled:
		return !e.unsupported
	case codes.Aborted:
		return !o.etag
	default:
		// A new project refuses topics until its organization policy is ready.
		return strings.Contains(e.Message, "retry this operation")
	}
}

var (
	quotaWording      = regexp.MustCompile(`(?i)quota exceeded.*per (minute|second)|rate ?limit ?exceeded`)
	permissionWording = regexp.MustCompile(`\b(pubsub|iam|monitoring|resourcemanager|serviceusage|bigquery|storage)\.[a-zA-Z]+s\.[a-zA-Z]+\b`)
)

func (c *Client) classify(ctx context.Context, o op, err error) *Error {
	e := &Error{Method: o.method, Object: o.object, Code: codes.Unavailable, Message: err.Error()}
	if reply, ok := errors.AsType[*googleapi.Error](err); ok {
		e.Code, e.Message = restCode(reply), cmp.Or(reply.Message, fmt.Sprintf("HTTP %d", reply.Code))
	} else if token, ok := errors.AsType[*auth.Error](err); ok && !token.Temporary() {
		e.Code, e.Message = codes.Unauthenticated, token.Error()
	} else if s, ok := status.FromError(err); ok {
		e.Code, e.Message = s.Code(), s.Message()
	} else if c.Emulated() && ctx.Err() == nil && c.bareEmulator(ctx) {
		e.Code = codes.Unimplemented
	}
	var reason, permission string
	if details, ok := apierror.FromError(err); ok {
		reason, permission = details.Reason(), details.Metadata()["permission"]
	}
	switch {
	case e.Code == codes.Unimplemented:
		e.unsupported = c.Emulated()
	case e.Code == codes.ResourceExhausted && !strings.Contains(strings.ToLower(e.Message), "quota") && strings.Contains(e.Message, "limit of"):
		e.Code = codes.FailedPrecondition // a cap on the number of objects, which waiting does not lift
	case e.Code == codes.ResourceExhausted, e.Code == codes.PermissionDenied && (reason == "RATE_LIMIT_EXCEEDED" || quotaWording.MatchString(e.Message)):
		e.Code, e.advice = codes.ResourceExhausted, "Lower -parallelism, or set user_project_override and billing_project to use another project's quota."
	case reason == "SERVICE_DISABLED":
		e.advice = "Enable the API in the project that the message names, with `gcloud services enable`, then try again."
	case e.Code == codes.PermissionDenied:
		e.advice = needs(cmp.Or(permission, permissionWording.FindString(e.Message), o.permission))
	case e.Code == codes.Unauthenticated:
		e.advice = "The credentials are wrong or have expired: renew them, for one with `gcloud auth application-default login`."
	case e.Code == codes.Unavailable && c.Emulated() && strings.Contains(e.Message, "refused"):
		e.advice = "Is an emulator listening at " + c.config.EmulatorHost + "?"
	}
	return e
}

// restCode reads the status of Google's error envelope. BigQuery and Cloud Storage send the HTTP code alone.
func restCode(reply *googleapi.Error) codes.Code {
	var envelope struct{ Error struct{ Status codes.Code } }
	if json.Unmarshal([]byte(reply.Body), &envelope) == nil && envelope.Error.Status != codes.OK {
		return envelope.Error.Status
	}
	switch reply.Code {
	case http.StatusBadRequest:
		return codes.InvalidArgument
	case http.StatusUnauthorized:
		return codes.Unauthenticated
	case http.StatusForbidden:
		return codes.PermissionDenied
	case http.StatusNotFound:
		if reply.Message == "" {
			return codes.Unimplemented // not the service's answer: it says nothing of the object
		}
		return codes.NotFound
	case http.StatusConflict, http.StatusPreconditionFailed:
		return codes.Aborted
	case http.StatusTooManyRequests:
		return codes.ResourceExhausted
	case http.StatusNotImplemented, http.StatusMethodNotAllowed, http.StatusUnsupportedMediaType:
		return codes.Unimplemented
	}
	return codes.Unavailable
}

// interrupted wraps the context's error, with what the service had been answering if that explains the wait.
func interrupted(ctx context.Context, o op, last *Error) error {
	if last == nil || last.Code == codes.Canceled || last.Code == codes.DeadlineExceeded {
		return fmt.Errorf("%s on %s: %w", o.method, o.object, ctx.Err())
	}
	return fmt.Errorf("%w, after %s", ctx.Err(), last.Error())
}

// needs names a permission and a predefined role that has it.
func needs(permission string) string {
	service, _, _ := strings.Cut(permission, ".")
	verb := permission[strings.LastIndex(permission, ".")+1:]
	reads := verb == "get" || verb == "list"
	var role string
	switch {
	case service == "pubsub" && strings.HasSuffix(verb, "IamPolicy"):
		role = "pubsub.admin has it; roles/pubsub.editor does not"
	case service == "pubsub" && verb == "publish":
		role = "pubsub.publisher has it"
	case service == "pubsub" && (verb == "consume" || verb == "attachSubscription" || verb == "seek"):
		role = "pubsub.subscriber has it"
	case (service == "pubsub" || service == "monitoring") && reads:
		role = service + ".viewer has it"
	case service == "pubsub":
		role = "pubsub.editor has it"
	case service == "monitoring":
		role = "monitoring.alertPolicyEditor has it"
	case service == "resourcemanager":
		role = "browser has it"
	case service == "bigquery":
		role = "bigquery.dataOwner has it"
	case service == "storage":
		role = "storage.admin has it"
	case verb == "actAs":
		role = "iam.serviceAccountUser has it"
	case service == "serviceusage":
		role = "serviceusage.serviceUsageAdmin has it"
	default:
		return "The caller needs the permission " + permission + "."
	}
	return "The caller needs the permission " + permission + " (roles/" + role + ")."
}
