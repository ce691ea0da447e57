package lifecycle_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
)

// zero is a resource whose output is 0, and not known in the plan of each new round.
func zero(round int) string {
	return fmt.Sprintf("resource \"terraform_data\" \"zero\" {\n input = 0\n triggers_replace = %d\n}\n", round)
}

func later(expression string) string { return "[" + expression + "][terraform_data.zero.output]" }

// unknownValues hides the value of each argument, of which there is one a line.
func unknownValues(hcl string) string {
	return regexp.MustCompile(`(?m)^(\w+) = (.*)$`).ReplaceAllString(hcl, "$1 = "+later("$2"))
}

// unknownBlocks hides whether each block is there.
func unknownBlocks(hcl string) string {
	hcl = regexp.MustCompile(`(?m)^}$`).ReplaceAllString(hcl, "}\n}")
	return regexp.MustCompile(`(?m)^(\w+) \{$`).ReplaceAllString(hcl, `dynamic "$1" {`+"\nfor_each = "+later("[1]")+"\ncontent {")
}

func TestUnknownSettings(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		world := exportingWorld(t)
		ws := world.Workspace(cli, "")
		rounds := []struct {
			pick   stage
			hide   func(string) string
			writes bool
		}{
			{set, unknownValues, true}, {set, unknownValues, false}, {changed, unknownBlocks, true},
			{changed, unknownValues, false}, {set, unknownValues, true},
		}
		for i, round := range rounds {
			hidden := stage(func(s setting) variant {
				hcl, _, _ := strings.Cut(round.pick(s).hcl, "timeouts") // the CLI takes no dynamic timeouts block
				return variant{hcl: round.hide(hcl)}
			})
			mark := world.Mark()
			ws.Config(zero(i) + hidden.config()).Apply()
			if round.pick.wantServed(t, world); !round.writes {
				mark.WantNoWrites()
			}
		}
		ws.WantEmptyPlan()
	})
}

// namings are the arguments that say which objects a pipeline has, each way of them unknown by itself.
func namings(world *acctest.World) map[string]string {
	number := world.ProjectNumber()
	world.CreateTopic("theirs")
	world.BuildChain(acctest.Chain{Topic: "theirs", Subscription: "neighbour", DeadLetterTopic: "shared", DeadLetterSubscription: "shared-sub"})
	return map[string]string{
		"name":         unknownValues(`name = "name"`),
		"path":         unknownValues(`name = "projects/other-project/subscriptions/path"`),
		"project":      unknownValues(`project = "other-project"`),
		"numbered":     unknownValues(`project = "` + number + `"`),
		"number":       unknownValues(`project_number = "` + number + `"`),
		"topic":        unknownValues(`topic = "topic-events"`),
		"dead-topic":   unknownValues(`dead_letter_topic = "projects/other-project/topics/graveyard"`),
		"dead-sub":     unknownValues(`dead_letter_subscription = "keeper"`),
		"source":       unknownValues(`manage_subscription = true`),
		"reference":    "topic = \"theirs\"\n" + unknownValues(`manage_topic = false`),
		"sharing":      "dead_letter_topic = \"shared\"\n" + unknownValues(`manage_dead_letter_topic = false`),
		"borrowing":    unknownValues("dead_letter_topic = \"shared\"\nmanage_dead_letter_topic = false\nmanage_dead_letter_subscription = false"),
		"keeping":      unknownValues(`manage_dead_letter_subscription = true`),
		"isolating":    unknownValues(`isolate_replays = true`),
		"one-label":    `labels = { team = ` + later(`"a"`) + ` }`,
		"one-region":   `allowed_persistence_regions = ["us-east1", ` + later(`"us-west1"`) + `]`,
		"one-channel":  block("alert", `notification_channels = [`+later(`"12"`)+`]`),
		"thresholds":   unknownValues(block("alert", `dead_letter_threshold = 3`, `oldest_dead_letter_age = "1d"`, `stuck_after = "1h"`)),
		"archive":      unknownValues(block("archive", `bucket = "one"`)),
		"whole-blocks": unknownBlocks(block("alert") + "\n" + block("archive", `bigquery_table = "test-project.data.one"`)),
		"no-block":     `dynamic "cloud_storage_config" {` + "\nfor_each = " + later("[]") + "\n" + block("content", `bucket = "one"`) + "\n}",
		"nulls": unknownValues("project = null\nproject_number = null\ndead_letter_topic = null\ndead_letter_subscription = null\nmanage_topic = null\n" +
			"manage_iam = null\nminimum_backoff = null\nack_deadline_seconds = null\nfilter = null\nlabels = null\nforce_destroy = null"),
	}
}

func TestUnknownNames(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		world := exportingWorld(t)
		config := ""
		for name, body := range namings(world) {
			config += pipeline(name, body)
		}
		ws := world.Workspace(cli, zero(1)+config)
		ws.Apply()
		ws.WantEmptyPlan()
		wantPoisonArrives(t, world, "projects/other-project/subscriptions/path", "projects/other-project/subscriptions/path-dlq-sub")
		wantPoisonArrives(t, world, "dead-topic", "graveyard-sub")
		wantPoisonArrives(t, world, "borrowing", "shared-sub")

		mark := world.Mark()
		ws.Config(zero(2)+config).Apply().Want(0, "The name of name is not known until apply", "topic of topic is not known until apply")
		mark.WantNoWrites()
		ws.WantEmptyPlan()
	})
}

func TestValuesThatTurnOutWrongStopTheApply(t *testing.T) {
	t.Parallel()
	world := acctest.NewWorld(t)
	ws := world.Workspace(acctest.AnyCLI(t), pipeline("range")+pipeline("loop")+pipeline("renamed"))
	ws.Apply()
	mark := world.Mark()
	ws.Config(zero(1)+pipeline("range", unknownValues("max_delivery_attempts = 4"))+
		pipeline("loop", unknownValues(`dead_letter_topic = "loop-events"`))+pipeline("renamed", unknownValues(`name = "other"`))).
		TryApply().Want(1, "4 is out of range", "is the source topic", "Cannot replace renamed without a fresh plan").WantNot("inconsistent", "bug in the provider")
	mark.WantNoWrites()
}

func TestUnknownProviderArguments(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		world, decoy := exportingWorld(t), acctest.NewWorld(t)
		number := world.ProjectNumber()
		arguments := []string{
			`project = "test-project"`, `default_labels = { env = "prod" }`, fmt.Sprintf("emulator_host = %q", world.Sandbox.Addr()),
		}
		config := ""
		for i := range arguments {
			name := fmt.Sprint("alias", i)
			some := append([]string{fmt.Sprintf("alias = %q", name)}, arguments...)
			some[i+1] = unknownValues(some[i+1])
			provider := "provider = deadletter." + name
			config += block(`provider "deadletter"`, some...) + "\n" + pipeline(name, provider) + pipeline(name+"-by-number", provider,
				fmt.Sprintf("project = %q", number), fmt.Sprintf(`topic = "projects/%s/topics/%s"`, number, name),
				block("bigquery_config", fmt.Sprintf(`table = "%s.data.one"`, number)))
		}
		// The environment names another service and project, which an unknown argument must not fall back on.
		ws := decoy.In("decoy-project").Workspace(cli, zero(1)+config)
		ws.Apply()
		ws.WantEmptyPlan()

		mark := world.Mark()
		ws.Config(zero(2)+config).Apply().Want(0, "Pipeline not refreshed")
		mark.WantNoWrites()
		ws.WantEmptyPlan()
		want(t, "the number of calls to the environment's service", len(decoy.Sandbox.Calls()), 0)
		for i := range arguments {
			want(t, "the label env", world.Subscription(fmt.Sprint("alias", i)).GetLabels()["env"], "prod")
		}
	})
}
