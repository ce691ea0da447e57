package cli

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
)

// newGoogleClient configures a client from the provider's environment variables. project may be empty.
func newGoogleClient(cmd *cobra.Command, project string) (*gcp.Client, error) {
	return gcp.New(gcp.Config{Project: project, Version: cmd.Root().Version})
}

// printable makes untrusted text safe for one line of a terminal. Control characters, line breaks, marks that
// reorder text and bytes that are not UTF-8 become Go escapes such as \x1b; the rest is unchanged.
func printable(text string) string {
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			safe.WriteString(text[:size])
		} else {
			safe.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return safe.String()
}
