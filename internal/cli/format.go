package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

// format is the value of a --format flag.
type format string

const (
	formatText format = "text"
	formatJSON format = "json"
)

// addFormatFlag gives cmd a --format flag that is stored in f and defaults to text.
func addFormatFlag(cmd *cobra.Command, f *format) {
	*f = formatText
	cmd.Flags().Var(f, "format", "how to print the result")
	complete(cmd, "format", formatText, formatJSON)
}

func (f *format) String() string { return string(*f) }

func (*format) Type() string { return "text|json" }

func (f *format) Set(value string) error {
	chosen := format(strings.ToLower(strings.TrimSpace(value)))
	if chosen != formatText && chosen != formatJSON {
		return errors.New("use text or json")
	}
	*f = chosen
	return nil
}
