package cli

import (
	"bufio"
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/replay"
)

func newPurgeCommand() *cobra.Command {
	var common pipelineFlags
	var opts replay.PurgeOptions
	var yes bool
	cmd := &cobra.Command{
		Use:   "purge SUB",
		Short: "Discard dead letters",
		Long: `Discard dead letters, for good. It asks first, unless given --yes.

To keep a copy, run peek with the same selectors and --format json before.`,
		Example: `  deadletter purge orders-worker --message-id 17285930412
  deadletter purge orders-worker --attribute deadletter_replays=3 --yes`,
		RunE: func(cmd *cobra.Command, args []string) error {
			operator, err := common.operator(cmd, args[0])
			if err != nil {
				return err
			}
			if !yes {
				opts.Approve = func(queue pipeline.Ref, backlog *gcp.Backlog) error {
					cmd.PrintErr(purgeQuestion(opts.Selector, operator.Subscription(), queue, backlog))
					return approval(cmd)
				}
			}
			result, err := operator.Purge(cmd.Context(), opts)
			if result == nil {
				return err
			}
			if common.format == formatText {
				return cmp.Or(err, printLines(cmd.OutOrStdout(), result.Summary()))
			}
			outcome := newOutcomeJSON(result, opts.DryRun)
			outcome.Purged = &result.Done
			return cmp.Or(err, printJSON(cmd.OutOrStdout(), outcome))
		},
	}
	common.register(cmd)
	addSelectorFlags(cmd, &opts.Selector)
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "count what would be discarded; remove nothing")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func purgeQuestion(s replay.Selector, source, queue pipeline.Ref, backlog *gcp.Backlog) string {
	which, whose := "ALL", source.ID
	if len(s.MessageIDs) > 0 || len(s.Attributes) > 0 || s.MinAge > 0 || s.Limit > 0 {
		which = "the selected"
	}
	if s.AnySource {
		whose = "every subscription"
	}
	question := "This discards " + which + " dead letters of " + whose + " from " + queue.String() + ", for good.\n"
	if backlog != nil {
		question += "It holds about " + counted(int(backlog.Messages), "message") + " in all.\n"
	}
	return question + "Type yes to go on: "
}

func approval(cmd *cobra.Command) error {
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // no input is no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	defer cmd.PrintErrln()
	select {
	case answer := <-answers:
		if answer == "yes" || answer == "y" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return errors.New("nothing was purged: answer yes, or pass --yes")
}
