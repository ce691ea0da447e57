package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/deadletter/terraform-provider-deadletter/internal/replay"
)

func newProbeCommand() *cobra.Command {
	var common pipelineFlags
	var opts replay.ProbeOptions
	var payload, payloadFile string
	cmd := &cobra.Command{
		Use:   "probe SUB",
		Short: "Send one poison message and wait for it to become a dead letter",
		Long: `Send one poison message and wait for it to become a dead letter.

Your consumer must be running, and must reject the payload. The probe is known
by its attribute deadletter_probe, and is the only message that is removed. If
it does not arrive, the broken link is named and the exit code is 2; with no
link broken it is 1.`,
		Example: `  deadletter probe orders-worker --payload '{"order": "not a number"}' --timeout 10m`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if opts.Payload = []byte(payload); cmd.Flags().Changed("payload-file") {
				if opts.Payload, err = os.ReadFile(payloadFile); err != nil {
					return fmt.Errorf("--payload-file: %w", err)
				}
			}
			operator, err := common.operator(cmd, args[0])
			if err != nil {
				return err
			}
			result, err := operator.Probe(cmd.Context(), opts)
			if err != nil {
				return err
			}
			if err := printProbe(cmd, common.format, result); err != nil || result.Arrived {
				return err
			}
			if len(result.Broken) > 0 {
				return errFindings
			}
			return errors.New("the probe did not arrive")
		},
	}
	common.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&payload, "payload", replay.DefaultPayload, "the `text` to send, which your consumer rejects")
	flags.StringVar(&payloadFile, "payload-file", "", "`path` of a file whose bytes to send instead")
	cmd.MarkFlagsMutuallyExclusive("payload", "payload-file")
	flags.Var((*attributeMap)(&opts.Attributes), "attribute", "an attribute to send, as the subscription's filter may need; repeat it for several")
	flags.Var((*duration)(&opts.Timeout), "timeout", "how long to wait (default: the longest that the retries can take)")
	flags.BoolVar(&opts.AllowFanout, "allow-fanout", false, "publish although other subscriptions of the topic receive the probe too")
	return cmd
}

func printProbe(cmd *cobra.Command, f format, result replay.ProbeResult) error {
	if f == formatText {
		return printLines(cmd.OutOrStdout(), result.Verdict)
	}
	return printJSON(cmd.OutOrStdout(), struct {
		Arrived    bool          `json:"arrived"`
		Mark       string        `json:"mark"`
		Deliveries int           `json:"deliveries"`
		Seconds    float64       `json:"seconds"`
		Verdict    []string      `json:"verdict"`
		Findings   []findingJSON `json:"findings"`
	}{result.Arrived, result.Mark, result.Deliveries, result.Took.Seconds(), result.Verdict, findingsJSON(result.Broken)})
}
