package rocketmq

import (
	"fmt"
	"slices"
	"strings"
)

// Dimensions select the series that a rule watches.
type Dimensions struct{ Instance, Group, Topic string }

// Condition is when a rule fires.
type Condition struct {
	Statistic string
	Operator  string
	Threshold float64
	Times     int
}

// Label is a key and a value on a rule.
type Label struct{ Key, Value string }

// RuleExtras are the settings of a rule that a pipeline does not model. A put resets what it omits, so they are sent back.
type RuleExtras struct {
	Webhook           string
	EffectiveInterval string
	NoDataPolicy      string
	SilenceSeconds    int
	Labels            []Label
	Warn, Info        Condition
}

// Rule is a CloudMonitor alert rule.
type Rule struct {
	ID            string
	Name          string
	Namespace     string
	Metric        string
	Watches       []Dimensions
	Critical      Condition
	ContactGroups []string // sorted
	Enabled       bool
	Extras        RuleExtras
}

// RuleIDs are those of the rules for new dead letters and for their backlog. Being derived, they need no mark.
func (id ID) RuleIDs() []string {
	prefix := "deadletter_" + string(id.Owner())
	return []string{prefix + "_new", prefix + "_lag"}
}

// Rules are the pipeline's alert rules, if it has any.
func (s Spec) Rules() []Rule {
	if !s.Alerts() {
		return nil
	}
	rule := func(id, name, metric string, watches Dimensions) Rule {
		return Rule{
			ID: id, Name: name + s.Group, Namespace: "acs_rocketmq", Metric: metric, Watches: []Dimensions{watches},
			Critical:      Condition{Statistic: "Sum", Operator: "GreaterThanThreshold", Times: 1},
			ContactGroups: s.ContactGroups, Enabled: true,
		}
	}
	ids := s.RuleIDs()
	return []Rule{
		rule(ids[0], "new_dead_letters_", "SendDLQMessageCountPerGid", Dimensions{Instance: s.Instance, Group: s.Group}),
		rule(ids[1], "unread_dead_letters_", "ConsumerLagPerGidTopic", Dimensions{s.Instance, s.Reader, s.DeadLetterTopic}),
	}
}

// Departure says how r falls short of desired, or is empty.
func (r Rule) Departure(desired Rule) string {
	var ways []string
	if !r.Enabled {
		ways = append(ways, "is disabled")
	}
	if r.Namespace != desired.Namespace || r.Metric != desired.Metric || !slices.Equal(r.Watches, desired.Watches) {
		ways = append(ways, "watches something else")
	}
	if r.Critical != desired.Critical {
		ways = append(ways, "has another threshold")
	}
	if !slices.Equal(r.ContactGroups, desired.ContactGroups) {
		ways = append(ways, fmt.Sprintf("notifies %q", r.ContactGroups))
	}
	return strings.Join(ways, " and ")
}

// unknownContactGroups lists those that the account is known not to have. A put may accept them and then notify nobody.
func (s Spec) unknownContactGroups(o Observed) []string {
	return slices.DeleteFunc(slices.Clone(s.ContactGroups), func(name string) bool {
		return len(o.ContactGroups) == 0 || slices.Contains(o.ContactGroups, name)
	})
}

// staleRules lists the rules to put, each with the extras that it has now.
func (s Spec) staleRules(o Observed) []Rule {
	var stale []Rule
	for _, desired := range s.Rules() {
		if observed, ok := o.Rules[desired.ID]; o.RulesDenied == nil && (!ok || observed.Departure(desired) != "") {
			desired.Extras = observed.Extras
			stale = append(stale, desired)
		}
	}
	return stale
}
