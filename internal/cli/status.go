package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/replay"
)

func newStatusCommand() *cobra.Command {
	var common pipelineFlags
	cmd := &cobra.Command{
		Use:   "status SUB",
		Short: "Draw a pipeline's chain and mark the broken link",
		Long: `Draw a pipeline's chain and mark the broken link. It only reads.

The exit code is 2 if messages are being lost or are stuck. Backlogs come from
Cloud Monitoring, which lags by about two minutes.`,
		Example: "  deadletter status orders-worker --project shop-prod",
		RunE: func(cmd *cobra.Command, args []string) error {
			operator, err := common.operator(cmd, args[0])
			if err != nil {
				return err
			}
			status, err := operator.Status(cmd.Context())
			if err != nil {
				return err
			}
			write := printStatus
			if common.format == formatJSON {
				write = printStatusJSON
			}
			if err := write(cmd.OutOrStdout(), operator.Subscription(), status); err != nil || !status.Broken() {
				return err
			}
			return errFindings
		},
	}
	common.register(cmd)
	return cmd
}

func printStatus(w io.Writer, source pipeline.Ref, status replay.Status) error {
	lines := []string{source.String(), ""}
	for _, link := range status.Links {
		state, role := string(link.State), strings.Replace(strings.ReplaceAll(string(link.Role), "-", " "), "dead letter", "dead-letter", 1)
		if link.State == replay.StateBroken {
			state = strings.ToUpper(state)
		}
		lines = append(lines, fmt.Sprintf("  %-8s %-38s %s", state, branch(link.Role)+role, describeLink(link, source.Project, status)))
	}
	for _, f := range status.Findings {
		lines = append(lines, "", fmt.Sprintf("%s: %s", f.Severity, f.Code), "  "+f.Message, "  Fix: "+f.Fix)
	}
	return printLines(w, lines)
}

// branch draws the way of a message from the topic down to the dead-letter subscription.
func branch(role replay.Role) string {
	switch role {
	case replay.RoleTopic, replay.RoleFormerQueue:
		return ""
	case replay.RoleSubscription:
		return "└─> "
	case replay.RolePolicy, replay.RoleSubscriberGrant, replay.RolePublisherGrant:
		return "    │ "
	case replay.RoleDeadLetterTopic:
		return "    └─> "
	default:
		return "        └─> "
	}
}

func describeLink(link replay.Link, project string, status replay.Status) string {
	name := link.Object.Short(project)
	switch {
	case link.Role == replay.RolePolicy && status.Attempts == 0:
		return "none"
	case link.Role == replay.RolePolicy && status.Window.Max == 0:
		return fmt.Sprintf("after %d attempts, with no backoff", status.Attempts)
	case link.Role == replay.RolePolicy:
		return fmt.Sprintf("after %d attempts, in %s to %s", status.Attempts,
			pipeline.FormatDuration(status.Window.Min), pipeline.FormatDuration(status.Window.Max))
	case link.Role == replay.RoleSubscriberGrant, link.Role == replay.RolePublisherGrant:
		return "on " + name
	case link.Object.IsZero():
		return "(gone)"
	case link.Subscription == nil:
		return name
	case link.Backlog == nil:
		return fmt.Sprintf("%s (%s, backlog unknown)", name, deliveryOf(link.Subscription))
	}
	return fmt.Sprintf("%s (%s, %d waiting at %s)", name, deliveryOf(link.Subscription),
		link.Backlog.Messages, link.Backlog.Sampled.UTC().Format("15:04 MST"))
}

func deliveryOf(sub *pipeline.Subscription) string {
	switch {
	case sub.Delivery.Push != nil:
		return "push"
	case sub.Delivery.Exports():
		return "export"
	}
	return "pull"
}

type findingJSON struct {
	Code     finding.Code `json:"code"`
	Severity string       `json:"severity"`
	Object   string       `json:"object"`
	Message  string       `json:"message"`
	Fix      string       `json:"fix"`
}

func findingsJSON(findings []finding.Finding) []findingJSON {
	entries := make([]findingJSON, len(findings))
	for i, f := range findings {
		entries[i] = findingJSON{f.Code, f.Severity.String(), f.Object, f.Message, f.Fix}
	}
	return entries
}

type linkJSON struct {
	Role     replay.Role  `json:"role"`
	Object   string       `json:"object"`
	State    replay.State `json:"state"`
	Delivery string       `json:"delivery,omitempty"`
	Backlog  *int64       `json:"backlog,omitempty"`
	Sampled  time.Time    `json:"backlog_time,omitzero"`
}

type windowJSON struct {
	Min float64 `json:"min_seconds"`
	Max float64 `json:"max_seconds"`
}

func printStatusJSON(w io.Writer, source pipeline.Ref, status replay.Status) error {
	out := struct {
		Subscription string        `json:"subscription"`
		Healthy      bool          `json:"healthy"`
		Attempts     int           `json:"max_delivery_attempts,omitempty"`
		Window       *windowJSON   `json:"retry_window,omitempty"`
		Links        []linkJSON    `json:"links"`
		Findings     []findingJSON `json:"findings"`
	}{Subscription: source.String(), Healthy: !status.Broken(), Attempts: status.Attempts, Findings: findingsJSON(status.Findings)}
	if status.Attempts > 0 {
		out.Window = &windowJSON{status.Window.Min.Seconds(), status.Window.Max.Seconds()}
	}
	for _, link := range status.Links {
		entry := linkJSON{Role: link.Role, Object: link.Object.String(), State: link.State}
		if link.Subscription != nil {
			entry.Delivery = deliveryOf(link.Subscription)
		}
		if link.Backlog != nil {
			entry.Backlog, entry.Sampled = &link.Backlog.Messages, link.Backlog.Sampled
		}
		out.Links = append(out.Links, entry)
	}
	return printJSON(w, out)
}
