package gcp

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// The code with which Pub/Sub refuses an export is not documented, so the wording decides.
var writerWording = regexp.MustCompile(`(?i)necessary permissions|service (account|agent).*(is missing|was granted|lacks)`)

// adviseOnExport corrects the advice of a refusal that is about the account which writes an export, not the caller.
func adviseOnExport(delivery pipeline.Delivery, err error) error {
	failed, ok := errors.AsType[*Error](err)
	if !ok || !writerWording.MatchString(failed.Message) {
		return err
	}
	if destination, account := delivery.Destination(); !destination.IsZero() {
		failed.advice = fmt.Sprintf("To write the export, %s needs %s on %s. A new grant can take a few minutes to work.",
			cmp.Or(account, "the Pub/Sub service agent"), strings.Join(pipeline.Spec{Archive: destination}.ArchiveNeed().Roles, " and "), destination)
	}
	return err
}
