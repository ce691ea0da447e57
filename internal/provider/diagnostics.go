package provider

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
)

// argumentPath reads "block.block.argument", where each block is a list of at most one.
func argumentPath(argument string) path.Path {
	names := strings.Split(argument, ".")
	p := path.Root(names[0])
	for _, name := range names[1:] {
		p = p.AtListIndex(0).AtName(name)
	}
	return p
}

// addFailure reports an operation that failed. ctx is the operation's own, so that a stop is told as one.
func addFailure(ctx context.Context, diags *diag.Diagnostics, action, object string, err error) {
	detail := err.Error()
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		detail = "The time in the timeouts block ran out. Run the same command again and it carries on from here.\n\n" + detail
	case ctx.Err() != nil:
		detail = "Interrupted. Run the same command again and it carries on from here.\n\n" + detail
	}
	diags.AddError("Cannot "+action+" "+object, detail)
}

// addFindings warns of what a plan cannot repair, and returns the drift, which it can.
func addFindings(diags *diag.Diagnostics, object string, findings []finding.Finding) finding.Drift {
	drift, warnings := finding.Split(findings)
	for _, f := range warnings {
		diags.AddWarning(string(f.Code)+": "+object, f.Message+"\n\nApply does not change this. To fix it:\n\n  "+f.Fix)
	}
	return finding.Lines(drift)
}

// addWarnings reports what was skipped or left in place.
func addWarnings(diags *diag.Diagnostics, object string, warnings []string) {
	for _, warning := range warnings {
		diags.AddWarning("Left undone for "+object, warning)
	}
}
