package cli

import (
	"io"

	"github.com/spf13/cobra"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), versionLine(cmd.Root().Version))
			return err
		},
	}
}

func versionLine(version string) string {
	return "deadletter " + version + "\n"
}
