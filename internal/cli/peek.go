package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/deadletter/terraform-provider-deadletter/internal/replay"
)

// shownBytes of a payload go to the text output.
const shownBytes = 2000

func newPeekCommand() *cobra.Command {
	var common pipelineFlags
	var selector replay.Selector
	cmd := &cobra.Command{
		Use:   "peek SUB",
		Short: "Show dead letters, and remove none",
		Long: `Show dead letters, and remove none. Other readers do not get them while it runs.

Text output escapes what a terminal would act on, and cuts long payloads. JSON
output has every byte and attribute, and serves as a backup.`,
		Example: `  deadletter peek orders-worker --limit 10
  deadletter peek orders-worker --format json > dead-letters.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			operator, err := common.operator(cmd, args[0])
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			list := &letterList{w: out}
			show := list.add
			if common.format == formatText {
				show = func(l replay.Letter) error { return printLines(out, describeLetter(l)) }
			}
			result, err := operator.Peek(cmd.Context(), selector, show)
			if result == nil {
				return err
			}
			if common.format == formatText {
				return cmp.Or(err, printLines(out, result.Summary()))
			}
			return cmp.Or(err, list.end(), printLines(cmd.ErrOrStderr(), result.Summary()))
		},
	}
	common.register(cmd)
	addSelectorFlags(cmd, &selector)
	return cmd
}

func describeLetter(l replay.Letter) []string {
	lines := []string{"message " + l.ID}
	field := func(name, value string) {
		if value != "" {
			lines = append(lines, fmt.Sprintf("  %-13s %s", name, value))
		}
	}
	field("source", cmp.Or(l.Source(), "not named"))
	if n := l.Deliveries(); n > 0 {
		field("deliveries", fmt.Sprint(n))
	}
	if at := l.Published(); !at.IsZero() {
		field("published", at.Format(time.RFC3339))
	}
	field("dead since", l.PublishTime.Format(time.RFC3339))
	field("error", l.ExportError())
	field("ordering key", l.OrderingKey)
	attributes := l.OwnAttributes()
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		field("attribute", key+"="+attributes[key])
	}
	payload := string(l.Data[:min(len(l.Data), shownBytes)])
	if len(l.Data) > shownBytes {
		payload += fmt.Sprintf("... (%d bytes; --format json has them all)", len(l.Data))
	}
	field("payload", cmp.Or(payload, "(empty)"))
	return append(lines, "")
}

type letterJSON struct {
	MessageID   string            `json:"message_id"`
	Source      string            `json:"source_subscription,omitempty"`
	Deliveries  int               `json:"delivery_count,omitempty"`
	Published   time.Time         `json:"publish_time,omitzero"`
	DeadSince   time.Time         `json:"dead_letter_time"`
	Replays     int               `json:"replays"`
	OrderingKey string            `json:"ordering_key"`
	Attributes  map[string]string `json:"attributes"`
	Data        []byte            `json:"data"`
	Text        string            `json:"text,omitempty"`
}

// letterList writes {"messages": [...]} as they come, so that a long queue is never in memory.
type letterList struct {
	w       io.Writer
	started bool
}

func (list *letterList) add(l replay.Letter) error {
	entry := letterJSON{
		MessageID: l.ID, Source: l.Source(), Deliveries: l.Deliveries(), Published: l.Published(), DeadSince: l.PublishTime,
		Replays: l.Replays(), OrderingKey: l.OrderingKey, Attributes: l.Attributes, Data: l.Data,
	}
	if entry.Attributes == nil {
		entry.Attributes = map[string]string{}
	}
	if entry.Data == nil {
		entry.Data = []byte{}
	}
	if utf8.Valid(l.Data) {
		entry.Text = string(l.Data)
	}
	indent, before := strings.Repeat(" ", 4), ",\n"
	if !list.started {
		list.started, before = true, "{\n  \"messages\": [\n"
	}
	text, err := safeJSON(entry, indent)
	if err == nil {
		_, err = fmt.Fprintf(list.w, "%s%s%s", before, indent, text)
	}
	return err
}

func (list *letterList) end() error {
	text := "\n  ]\n}\n"
	if !list.started {
		text = "{\n  \"messages\": []\n}\n"
	}
	_, err := io.WriteString(list.w, text)
	return err
}
