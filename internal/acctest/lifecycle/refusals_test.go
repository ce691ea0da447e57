package lifecycle_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
)

// refusal is a configuration, the argument whose line the error points at, and words of the error.
// For a whole block, the CLI shows the resource's line.
type refusal struct{ hcl, argument, words string }

func nameRefusals(number string) []refusal {
	named := func(length int) string { return fmt.Sprintf("name = %q", strings.Repeat("n", length)) }
	loop := func(spelling string) refusal {
		return refusal{fmt.Sprintf("topic = \"events\"\ndead_letter_topic = %q", spelling), "dead_letter_topic", "is the source topic"}
	}
	return []refusal{
		{`name = "ab"`, "name", "3 to 255"},
		{named(256), "name", "3 to 255"},
		{named(252), "name", "dead-letter topic would get"},
		{named(250), "name", "dead-letter subscription would get"},
		{named(245) + "\n" + block("archive", `bucket = "one"`), "resource", "archive's subscription would get"},
		{`name = "1st"`, "name", "must start with a letter"},
		{`name = "GOOGle"`, "name", "reserves"},
		{"name = \"projects/other-project/subscriptions/abc\"\nproject = \"test-project\"", "name", "Remove one of the two"},
		{`topic = "a b c"`, "topic", "only letters, digits"},
		{`topic = "projects/test-project/subscriptions/abc"`, "topic", "projects/PROJECT/topics/ID"},
		{"name = \"abc\"\ntopic = \"abc-dlq\"", "topic", "is the source topic"},
		{`project = "short"`, "project", "6 to 30"},
		{`project_number = "test-project"`, "project_number", "all digits"},
		loop("events"), loop("projects/test-project/topics/events"), loop("projects/" + number + "/topics/events"),
		{"name = \"abc\"\ndead_letter_subscription = \"test-project/abc\"", "dead_letter_subscription", "cannot be both"},
		{"manage_topic = false\ntopic_message_retention_duration = \"1d\"", "topic_message_retention_duration", "set manage_topic to true"},
		{"manage_dead_letter_topic = false\ndead_letter_ack_deadline_seconds = 20", "dead_letter_ack_deadline_seconds", "set manage_dead_letter_subscription to true"},
	}
}

func settingRefusals() []refusal {
	push := block("push_config", `push_endpoint = "https://example.com"`)
	files := func(line string) string { return block("cloud_storage_config", `bucket = "one"`, line) }
	filter := func(bytes int) string {
		return fmt.Sprintf(`filter = "attributes:%s"`, strings.Repeat("k", bytes-len("attributes:")))
	}
	return []refusal{
		{"max_delivery_attempts = 4", "max_delivery_attempts", "5 to 100"},
		{"max_delivery_attempts = 101", "max_delivery_attempts", "5 to 100"},
		{`minimum_backoff = "10"`, "minimum_backoff", "with its unit"},
		{`maximum_backoff = "601s"`, "maximum_backoff", "out of range"},
		{`maximum_backoff = "5s"`, "maximum_backoff", "minimum_backoff, 10s, is above maximum_backoff, 5s"},
		{"ack_deadline_seconds = 0", "ack_deadline_seconds", "10 to 600"},
		{"dead_letter_ack_deadline_seconds = 601", "dead_letter_ack_deadline_seconds", "10 to 600"},
		{`message_retention_duration = "599s"`, "message_retention_duration", "10m to 31d"},
		{`dead_letter_message_retention_duration = "32d"`, "dead_letter_message_retention_duration", "10m to 31d"},
		{`topic_message_retention_duration = "0s"`, "topic_message_retention_duration", "cannot be zero"},
		{`expiration_ttl = "23h"`, "expiration_ttl", "1d or more"},
		{`expiration_ttl = "2d"`, "expiration_ttl", "below message_retention_duration"},
		{filter(257), "filter", "257 bytes"},
		{`filter = "attributes.k = \"` + strings.Repeat("é", 120) + `\""`, "filter", "257 bytes"},
		{filter(163) + "\nisolate_replays = true", "filter", "Shorten it to 162 bytes"},
		{"enable_exactly_once_delivery = true\n" + push, "enable_exactly_once_delivery", "pull subscriptions only"},
		{push + "\n" + files(""), "resource", "Keep one"},
		{push + "\n" + push, "resource", "at most 1"},
		{block("push_config", `push_endpoint = "http://example.com"`), "push_endpoint", "https://"},
		{block("dead_letter_push_config", `push_endpoint = "https://"`), "push_endpoint", "https://"},
		{block("bigquery_config", `table = "data.one"`), "table", "PROJECT.DATASET.TABLE"},
		{files(`max_duration = "59s"`), "max_duration", "1m to 10m"},
		{files(`max_bytes = 999`), "max_bytes", "out of range"},
		{files(`max_messages = 999`), "max_messages", "1000 or more"},
		{files(`filename_suffix = "a/"`), "filename_suffix", "cannot end in"},
		{files(`service_account_email = "writer"`), "service_account_email", "email address"},
		{files(block("text_config") + "\n" + block("avro_config")), "text_config", "one format"},
		{`labels = { Team = "a" }`, "labels", "lower-case"},
		{`labels = { deadletter-pipeline = "a" }`, "labels", "set by the provider"},
		{`kms_key_name = "key"`, "kms_key_name", "cryptoKeys/KEY"},
		{`allowed_persistence_regions = []`, "allowed_persistence_regions", "at least one region"},
		{block("schema_settings", `schema = "order"`, `encoding = "XML"`), "encoding", "JSON or BINARY"},
		{block("alert", `oldest_dead_letter_age = "31d"`), "oldest_dead_letter_age", "never fire"},
		{block("alert", `notification_channels = ["oncall@example.com"]`), "notification_channels", "not a notification channel"},
		{block("archive"), "resource", "either bigquery_table or bucket"},
	}
}

// planErrors plans, and returns each error as its line of the configuration and its detail, by resource.
func planErrors(ws *acctest.Workspace) map[string][]string {
	errors := map[string][]string{}
	result := ws.Run("plan", "-json").Want(1)
	for line := range strings.Lines(result.Stdout) {
		var event struct {
			Diagnostic struct {
				Severity, Address, Detail string
				Snippet                   struct{ Code string }
			}
		}
		result.Stdout = line
		result.Decode(&event)
		if d := event.Diagnostic; d.Severity == "error" {
			errors[d.Address] = append(errors[d.Address], strings.TrimSpace(d.Snippet.Code)+"\n"+d.Detail)
		}
	}
	return errors
}

func TestRefusalsPointAtTheArgument(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		world := acctest.NewWorld(t)
		ws, mark := world.Workspace(cli, ""), world.Mark()
		waiting := map[string]refusal{}
		for i, r := range slices.Concat(nameRefusals(world.ProjectNumber()), settingRefusals()) {
			waiting[fmt.Sprint("case", i)] = r
		}
		// What validation refuses keeps the rest from being planned, so that gets a second round.
		for range 2 {
			config := ""
			for name, r := range waiting {
				config += pipeline(name, r.hcl)
			}
			for resource, errors := range planErrors(ws.Config(config)) {
				name := strings.TrimPrefix(resource, address(""))
				r := waiting[name]
				if len(errors) != 1 || !strings.HasPrefix(errors[0], r.argument+" ") || !strings.Contains(errors[0], r.words) {
					t.Errorf("%s\ngives %q, want one error at %s with %q", r.hcl, errors, r.argument, r.words)
				}
				delete(waiting, name)
			}
		}
		for _, r := range waiting {
			t.Errorf("not refused:\n%s", r.hcl)
		}
		mark.WantNoWrites()
	})
}

func TestNoProject(t *testing.T) {
	t.Parallel()
	acctest.NewWorld(t).In("").Workspace(acctest.AnyCLI(t), pipeline("orders")).Plan().Want(1, "No project is set", "GOOGLE_PROJECT")
}

// Modules pass empty variables for what their caller left out.
func TestEmptyValuesMeanNone(t *testing.T) {
	t.Parallel()
	world := acctest.NewWorld(t)
	world.CreateTopic("theirs")
	empty := `project = ""
		project_number = ""
		filter = ""
		expiration_ttl = ""
		kms_key_name = ""
		topic_message_retention_duration = ""
		labels = {}`
	ws := world.Workspace(acctest.AnyCLI(t), pipeline("orders", empty)+pipeline("reference", empty, `topic = "theirs"`, "manage_topic = false"))
	ws.Apply()
	variant{}.wantServed(t, world, "orders")
	ws.WantEmptyPlan()
}
