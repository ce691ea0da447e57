package lifecycle_test

import (
	"testing"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
)

func output(name, call string) string {
	return block(`output "`+name+`"`, "value = provider::deadletter::"+call) + "\n"
}

func TestFunctions(t *testing.T) {
	t.Parallel()
	acctest.ForEachCLI(t, func(t *testing.T, cli acctest.CLI) {
		t.Parallel()
		world := acctest.NewWorld(t)
		ws := world.Workspace(cli, output("window", `retry_window(10, "10s", "1m")`)+
			pipeline("orders", `minimum_backoff = "1m"`, `max_delivery_attempts = provider::deadletter::attempts_for("15m", "1m", "600s")`))
		ws.Apply().Want(0, `"max_seconds" = 540`, `"min_seconds" = 90`)
		want(t, "the attempts", world.Subscription("orders").DeadLetterPolicy.MaxDeliveryAttempts, 16)

		ws.Config(output("few", `retry_window(4, "10s", "1m")`)+output("long", `retry_window(5, "11m", "1m")`)+
			output("crossed", `retry_window(5, "2m", "1m")`)+output("unit", `attempts_for("15", "10s", "1m")`)+output("outage", `attempts_for("1h", "10s", "1m")`)).
			Plan().Want(1, `"attempts" parameter: 4 is out of range`, `"minimum" parameter: a backoff is at most 600s`, `"maximum" parameter: the minimum backoff, 2m`,
			`"outage" parameter: "15" is not a duration`, "raise the minimum backoff to 37s")
	}, acctest.Functions)
}
