package rocketmq_test

import (
	"fmt"
	"testing"

	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox/apsara"
)

func TestAudit(t *testing.T) {
	w, _ := made(t)
	audit := []string{"audit", "--instance", instance, "--region", "cn-hangzhou"}
	deadletter := w.Deadletter()
	deadletter.Run(audit...).Want(0, "Checked 2 consumer groups in instance rmq-cn-sandbox: no findings")

	w.edit(func(in *apsara.Instance) {
		for i := range 150 { // the broken ones are on the second page
			in.Groups[fmt.Sprint("a", i)] = handMade("DLQ-orders")
		}
		in.Topics["later"] = &apsara.Topic{Type: "DELAY"}
		for name, target := range map[string]string{"discards": "", "loops": "orders", "misses": "gone", "mistyped": "later"} {
			in.Groups[name] = handMade(target)
			in.Subscribe(name, "orders")
		}
	})
	mark := w.Mark()
	var report struct {
		Findings []struct{ Subscription, Code string }
	}
	deadletter.Run(append(audit, "--format", "json")...).Want(2).Decode(&report)
	want(t, "the report", fmt.Sprint(report.Findings), "[{discards dead-letter-policy-missing} {loops dead-letter-loop} "+
		"{misses dead-letter-topic-missing} {mistyped dead-letter-topic-type-forbidden}]")
	deadletter.Run(append(audit, "--fail-on", "never", "--ignore", "dead-letter-loop")...).Want(0, "3 errors", "1 ignored")
	mark.WantNoWrites()

	deadletter.Run(append(audit, "--project", "shop-prod")...).Want(1, "either")
	deadletter.Run("audit", "--instance", "rmq-cn-typo").Want(1, "Instance.NotFound")
	w.deny("GetConsumerGroup")
	deadletter.Run(audit...).Want(1, "Allow rocketmq:GetConsumerGroup").WantNot("no findings")
}
