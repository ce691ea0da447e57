package lifecycle_test

import (
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
)

func handBuilt(world *acctest.World, name string) {
	world.BuildChain(acctest.Chain{Topic: name + ".in", Subscription: name, DeadLetterTopic: name + ".failed", DeadLetterSubscription: "Keep~" + name})
}

func TestImportForms(t *testing.T) {
	t.Parallel()
	run := func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		world := acctest.NewWorld(t)
		config := ""
		for name, id := range map[string]string{
			"path":   world.SubscriptionPath("path"),
			"number": "projects/" + world.ProjectNumber() + "/subscriptions/number",
			"pair":   "test-project/pair",
			"bare":   " bare\n",
			"abroad": "other-project/abroad",
		} {
			if config += importBlock(name, id); name == "abroad" {
				handBuilt(world.In("other-project"), name)
			} else {
				handBuilt(world, name)
			}
		}
		if cli.Supports(acctest.Identity) {
			handBuilt(world, "identity")
			handBuilt(world.In("other-project"), "identity")
			config += block("import", "to = "+address("here"), `identity = { name = "identity" }`) + "\n" +
				block("import", "to = "+address("there"), `identity = { name = "identity", project = "other-project" }`) + "\n"
		}
		mark := world.Mark()
		ws := world.Workspace(cli, config)
		generate(ws)
		ws.Apply().Want(0, "0 added, 0 changed, 0 destroyed")

		handBuilt(world, "command")
		ws.Config(pipeline("command", `topic = "command.in"`, `minimum_backoff = "0s"`, `maximum_backoff = "0s"`, `expiration_ttl = "744h"`))
		ws.Import(address("command"), "command")
		ws.WantEmptyPlan()
		mark.WantNoWrites()
		state := ws.State(address("command"))
		for attribute, value := range map[string]string{
			"dead_letter_topic": "command.failed", "dead_letter_subscription": "Keep~command",
			"manage_topic": "false", "manage_dead_letter_topic": "false", "manage_dead_letter_subscription": "false",
		} {
			want(t, attribute, state.Get(attribute).String(), value)
		}
	}
	acctest.ForEachCLI(t, run)
	t.Run("oldest", func(t *testing.T) { run(t, acctest.OldestTerraform(t)) })
}

func TestBadImports(t *testing.T) {
	t.Parallel()
	world := acctest.NewWorld(t)
	world.Workspace(acctest.AnyCLI(t), pipeline("absent")+importBlock("absent", "absent")+
		pipeline("topic")+importBlock("topic", "projects/test-project/topics/orders")).
		Plan().Want(1, "projects/test-project/subscriptions/absent does not exist", "An import id is projects/PROJECT/subscriptions/NAME, PROJECT/NAME or NAME")
}

func TestGeneratedConfigurationOfEverySetting(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		world := exportingWorld(t)
		world.Workspace(cli, stage(changed).config()).Apply()
		imports := ""
		for _, s := range settings() {
			imports += importBlock(s.name, s.name)
		}
		mark := world.Mark()
		ws := world.Workspace(cli, imports)
		generated := generate(ws)
		ws.Apply().Want(0, "0 added, 0 changed, 0 destroyed")
		ws.TryDestroy().Want(1, "Cannot destroy policy")
		mark.WantNoWrites()

		ws.WriteFile("generated.tf", strings.Replace(generated, `"PREVENT"`, `"DELETE"`, 1))
		ws.Apply().Want(0, "0 added, 1 changed, 0 destroyed")
		// The parts carry the pipeline's label, so the import has taken them all.
		ws.Destroy()
		world.WantObjects()
	})
}

func TestBrokenImportsAreRepaired(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		world := acctest.NewWorld(t)
		world.CreateTopic("events")
		world.CreateTopic("failed")
		ungranted := forwardTo("failed")
		ungranted.Name, ungranted.Topic = "ungranted", "events"
		world.CreateSubscription(ungranted)
		world.CreateSubscription(&pubsubpb.Subscription{Name: "plain", Topic: "events", AckDeadlineSeconds: 45, Labels: map[string]string{"team": "a"}})
		handBuilt(world, "beheaded")
		world.DeleteTopic("beheaded.failed")

		mark := world.Mark()
		ws := world.Workspace(cli, importBlock("ungranted", "ungranted")+importBlock("plain", "plain")+importBlock("beheaded", "beheaded"))
		generate(ws)
		plan := ws.Plan()
		plan.Want(2, "3 to import, 0 to add, 3 to change, 0 to destroy")
		mark.WantNoWrites()
		want(t, "the drift of ungranted", drift(plan, "ungranted"), "dead-letter-subscription-missing publisher-grant-missing subscriber-grant-missing")
		want(t, "the drift of plain", drift(plan, "plain"),
			"dead-letter-policy-missing dead-letter-subscription-missing dead-letter-topic-missing subscriber-grant-missing")
		plan.Apply()
		mark.WantOrder("CreateSubscription subscriptions/failed-sub", "SetIamPolicy topics/failed")
		mark.WantOrder("CreateSubscription subscriptions/failed-sub", "SetIamPolicy subscriptions/ungranted")
		mark.WantOrder("CreateSubscription subscriptions/plain-dlq-sub", "SetIamPolicy topics/plain-dlq", "UpdateSubscription subscriptions/plain")
		wantPoisonArrives(t, world, "ungranted", "failed-sub")
		wantPoisonArrives(t, world, "plain", "plain-dlq-sub")
		wantPoisonArrives(t, world, "beheaded", "beheaded.failed-sub")
		plain := world.Subscription("plain")
		want(t, "what plain had", fmt.Sprint(plain.AckDeadlineSeconds, plain.Labels["team"]), "45a")
		ws.WantEmptyPlan()
	})
}

func TestAnImportedReaderIsNamedAfterItsTopicUntilItExists(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		world := acctest.NewWorld(t)
		world.CreateTopic("events")
		for _, name := range []string{"block", "command"} {
			world.CreateSubscription(&pubsubpb.Subscription{Name: name, Topic: "events"})
		}
		config := func(suffix string) (text string) {
			for _, name := range []string{"block", "command"} {
				text += pipeline(name, `topic = "events"`, fmt.Sprintf("dead_letter_topic = %q", name+suffix))
			}
			return text
		}
		wantChains := func(suffix string) {
			t.Helper()
			world.WantObjects("topics/events", "topics/block"+suffix, "topics/command"+suffix,
				"subscriptions/block", "subscriptions/block-failed-sub", "subscriptions/command", "subscriptions/command-failed-sub")
		}
		ws := world.Workspace(cli, config("-failed"))
		ws.Import(address("command"), "command")
		ws.Config(config("-failed") + importBlock("block", "block")).Apply()
		wantChains("-failed")

		// No refresh has seen either since it was made.
		world.DeleteSubscription("block-failed-sub")
		world.DeleteSubscription("command-failed-sub")
		ws.Config(config("-moved")).Apply()
		wantChains("-moved")
		ws.WantEmptyPlan()
	})
}

func TestImportOfAnOrphan(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		world := acctest.NewWorld(t)
		for _, name := range []string{"missing", "remade"} {
			handBuilt(world, name)
			world.DeleteTopic(name + ".in")
		}
		world.CreateTopic("remade.in")
		imports := importBlock("missing", "missing") + importBlock("remade", "remade")
		world.Workspace(cli, imports).Run("plan", "-generate-config-out=generated.tf").Want(1, "name the topic that it should read")

		ws := world.Workspace(cli, imports+pipeline("missing", `topic = "missing.in"`)+pipeline("remade", `topic = "remade.in"`))
		ws.Apply().Want(0, "subscription-orphaned")
		ws.WantEmptyPlan()
		wantPoisonArrives(t, world, "missing", "Keep~missing")
		wantPoisonArrives(t, world, "remade", "Keep~remade")
		want(t, "manage_topic of a topic that was missing", ws.State(address("missing")).Get("manage_topic").String(), "true")
		want(t, "manage_topic of someone's topic", ws.State(address("remade")).Get("manage_topic").String(), "false")
	})
}

// spellings returns one configuration in two spellings.
func spellings(number string) (first, second string) {
	both := func(name string, pairs ...[2]string) {
		var a, b []string
		for _, pair := range pairs {
			a, b = append(a, pair[0]), append(b, pair[1])
		}
		first, second = first+pipeline(name, a...), second+pipeline(name, b...)
	}
	values := func(argument, a, b string) [2]string {
		return [2]string{fmt.Sprintf("%s = %q", argument, a), fmt.Sprintf("%s = %q", argument, b)}
	}
	within := func(name string, pair [2]string, more ...string) [2]string {
		return [2]string{block(name, append(more, pair[0])...), block(name, append(more, pair[1])...)}
	}
	both("durations", values("minimum_backoff", "0.5s", "500ms"), values("maximum_backoff", "600s", "10M"), values("expiration_ttl", "never", " Never"),
		values("message_retention_duration", "1h30m", "1h 30m\n"), values("dead_letter_message_retention_duration", "7d", "604800s"))
	both("paths", values("name", "paths", "projects/test-project/subscriptions/paths"),
		values("topic", "paths-events", "//pubsub.googleapis.com/projects/test-project/topics/paths-events"),
		values("dead_letter_topic", "failed", "projects/"+number+"/topics/failed"), values("dead_letter_subscription", "keeper", "test-project/keeper\r\n"))
	both("number", values("project", "test-project", number), values("project_number", number, number+"\n"))
	both("case", values("project", "projects/test-project", "Test-Project"))
	both("filter", values("filter", `attributes.a = "x y" AND attributes:b`, "attributes.a=\"x y\"\r\n  AND attributes:b\r\n"))
	both("email", within("push_config", within("oidc_token", values("service_account_email", writer, "serviceAccount:"+strings.ToUpper(writer))),
		`push_endpoint = "HTTPS://example.com/A"`))
	both("table", within("bigquery_config", values("table", "test-project:data.one", "projects/"+number+"/datasets/data/tables/one")))
	both("bucket", within("cloud_storage_config", values("bucket", "one", "gs://one/"), `max_duration = "2m"`))
	both("channel", within("alert", [2]string{`notification_channels = ["12"]`, `notification_channels = ["projects/` + number + `/notificationChannels/12"]`},
		`stuck_after = "7200s"`))
	both("archive", within("archive", values("bucket", "gs://two", "two")))
	return first, second
}

func TestSpellingsMakeNoDiff(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		world := exportingWorld(t)
		first, second := spellings(world.ProjectNumber())
		topics := func(retention, regions, schema, encoding string) string {
			return pipeline("topics", fmt.Sprintf("topic_message_retention_duration = %q\nallowed_persistence_regions = %s", retention, regions),
				block("schema_settings", fmt.Sprintf("schema = %q\nencoding = %q", schema, encoding)))
		}
		ws := world.Workspace(cli, second+topics("24h", `["US-EAST1", "us-east1 "]`, "order", "json"))
		ws.Apply()
		ws.WantEmptyPlan()
		ws.Config(first + topics("1d", `["us-east1"]`, "projects/test-project/schemas/order", "JSON")).WantEmptyPlan()

		imports := ""
		for _, name := range strings.Fields("durations paths number case filter email table bucket channel archive") {
			imports += importBlock(name, name)
		}
		mark := world.Mark()
		imported := world.Workspace(cli, imports+second)
		imported.Apply().Want(0, "10 imported, 0 added, 0 changed, 0 destroyed")
		imported.Config(first).WantEmptyPlan()
		mark.WantNoWrites()
	})
}
