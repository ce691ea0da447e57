package fleet

import (
	"context"
	"regexp"
	"strings"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// alerts is what a project's alert policies watch.
type alerts struct {
	byOwner map[string][]pipeline.AlertPolicy
	// The ids of the subscriptions with a condition on their backlog, and on what they forward.
	backlogs, forwarding map[string]bool
	// everything is set by a condition that names no subscription, or names them by a pattern.
	everything bool
}

// These read a condition alike as a Monitoring filter, as MQL and as PromQL.
var (
	backlogMetric = regexp.MustCompile(`subscription[/_](num_undelivered_messages|num_unacked_messages|oldest_unacked_message_age|backlog_bytes|unacked_bytes)`)
	forwardMetric = regexp.MustCompile(`subscription[/_]dead_letter_message_count`)
	namedExactly  = regexp.MustCompile(`subscription_id"?\s*==?\s*(?:one_of\(([^)]*)\)|("[^"]*"|'[^']*'))`)
)

func (s *survey) alertsOf(ctx context.Context, project string) (*alerts, error) {
	return s.alerts.Once(project, func() (*alerts, error) {
		policies, err := s.client.AlertPolicies(ctx, project)
		return newAlerts(policies), s.tolerate(ctx, err)
	})
}

func newAlerts(policies []pipeline.AlertPolicy) *alerts {
	a := &alerts{byOwner: map[string][]pipeline.AlertPolicy{}, backlogs: map[string]bool{}, forwarding: map[string]bool{}}
	for _, policy := range policies {
		owner := policy.Labels[pipeline.OwnerLabel]
		a.byOwner[owner] = append(a.byOwner[owner], policy)
		for _, condition := range policy.Conditions {
			switch {
			case !policy.Enabled:
			case backlogMetric.MatchString(condition.Filter):
				a.note(a.backlogs, condition.Filter)
			case forwardMetric.MatchString(condition.Filter):
				a.note(a.forwarding, condition.Filter)
			}
		}
	}
	return a
}

func (a *alerts) note(watched map[string]bool, filter string) {
	matches := namedExactly.FindAllStringSubmatch(filter, -1)
	a.everything = a.everything || len(matches) == 0
	for _, match := range matches {
		for id := range strings.SplitSeq(match[1]+match[2], ",") {
			watched[strings.Trim(id, `"' `)] = true
		}
	}
}

// watch reports whether someone would be told of the pipeline's dead letters.
func (a *alerts) watch(s pipeline.Spec) bool {
	return a.everything || a.backlogs[s.DeadLetterSubscription.ID] || a.forwarding[s.Subscription.ID]
}

// Watched reports whether one of the alert policies would tell someone of the pipeline's dead letters.
func Watched(policies []pipeline.AlertPolicy, s pipeline.Spec) bool {
	return newAlerts(policies).watch(s)
}
