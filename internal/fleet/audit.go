package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/reconcile"
)

// Progress is told, by one caller at a time, how many subscriptions have been read. It may be nil.
type Progress func(done, total int)

// Chain is the pipeline around one subscription, as an import would take it.
type Chain struct {
	Spec     pipeline.Spec
	Observed pipeline.Observed
	Findings []finding.Finding
}

func (c Chain) source() *pipeline.Subscription { return c.Observed.Subscription.Value }

// needsRebuild reports whether the subscription is orphaned, detached or half-way through a rebuild.
func (c Chain) needsRebuild() bool {
	holding := c.Observed.Holding.Value
	return !c.source().Reads(c.source().Topic) || holding != nil && holding.Holding()
}

// deadLetterHolding is the holding subscription of the pipeline's unfinished rebuild on the dead-letter side, or nil.
func (c Chain) deadLetterHolding() *pipeline.Subscription {
	for _, sub := range []*pipeline.Subscription{c.Observed.DeadLetterHolding.Value, c.Observed.ArchiveHolding.Value} {
		if sub != nil && sub.Holding() && sub.Labels.OwnedBy(c.Spec.Subscription) {
			return sub
		}
	}
	return nil
}

// Report is the findings as an audit lists them.
func (c Chain) Report() finding.Report {
	report, name := make(finding.Report, len(c.Findings)), c.Spec.Subscription.String()
	for i, f := range c.Findings {
		report[i] = finding.Entry{Subscription: name, Finding: f}
	}
	return report
}

// Audit is what is wrong in some projects.
type Audit struct {
	// Projects are the ids of those that were read, and Subscriptions is how many they hold.
	Projects      []string
	Subscriptions int
	Findings      finding.Report
}

// RunAudit judges every subscription of the projects, or of the client's own if none is named. A project that cannot
// be listed is both a finding and an error: the audit of the others is then returned with that error.
func RunAudit(ctx context.Context, client *gcp.Client, projects []string, progress Progress) (Audit, error) {
	ids, err := resolveProjects(ctx, client, projects)
	if err != nil {
		return Audit{}, err
	}
	s := newSurvey(client)
	failures := s.list(ctx, ids)
	chains, err := s.discover(ctx, s.listed, reconcile.Scope{Grants: true}, progress)
	if err == nil {
		err = s.judge(ctx, chains)
	}
	if err != nil {
		return Audit{}, err
	}
	audit := Audit{Subscriptions: len(s.listed), Findings: report(chains)}
	for i, id := range ids {
		if failures[i] == nil {
			audit.Projects = append(audit.Projects, id)
			continue
		}
		name := pipeline.ProjectRef(id).String()
		audit.Findings = append(audit.Findings, finding.Entry{Subscription: name, Finding: finding.Finding{
			Code: finding.Unreadable, Severity: finding.Warning, Object: name,
			Message: fmt.Sprintf("No subscription of this project was checked: %v", failures[i]),
			Fix:     "Check the project's name, and run this as an identity that may list its subscriptions.",
		}})
	}
	return audit, errors.Join(failures...)
}

// report gathers the findings. A part of a pipeline is not reported again for what its pipeline has said of it.
func report(chains []Chain) finding.Report {
	said := map[string]bool{}
	for _, chain := range chains {
		for _, f := range chain.Findings {
			unfinished := f.Code == finding.RebuildUnfinished || f.Code == finding.DeadLetterRebuildUnfinished
			if (unfinished || f.Code == finding.DeadLetterSubscriptionOrphaned) && f.Object != chain.Spec.Subscription.String() {
				said[f.Object] = true
			}
		}
	}
	var all finding.Report
	for _, chain := range chains {
		if !said[chain.Spec.Subscription.String()] || chain.source().DeadLetter != nil {
			all = append(all, chain.Report()...)
		}
	}
	return all
}

// discover finds the pipeline around each subscription.
func (s *survey) discover(ctx context.Context, subs []*pipeline.Subscription, scope reconcile.Scope, progress Progress) ([]Chain, error) {
	chains := make([]Chain, len(subs))
	var mu sync.Mutex
	done := 0
	g, gctx := errgroup.WithContext(ctx)
	g.SetLimit(readsAtOnce)
	for i, sub := range subs {
		g.Go(func() error {
			number, err := s.client.ProjectNumber(gctx, sub.Name.Project)
			if err := cmp.Or(gctx.Err(), unlessLasting(err)); err != nil {
				return err
			}
			chains[i].Spec, chains[i].Observed, err = reconcile.Discover(gctx, lens{s, sub.Name}, sub.Name, number, scope)
			chains[i].Observed.Subscription.Value = sub // the listing's copy, so that the other can be freed
			mu.Lock()
			defer mu.Unlock()
			if done++; progress != nil {
				progress(done, len(subs))
			}
			return err
		})
	}
	return chains, g.Wait()
}

// judge fills in the findings.
func (s *survey) judge(ctx context.Context, chains []Chain) error {
	graph, err := s.graph(ctx)
	if err != nil {
		return err
	}
	for i := range chains {
		chain := &chains[i]
		source := chain.source()
		chain.Observed.Loop = graph.loop(source)
		view := pipeline.View{ReadsDeadLetters: s.readsDeadLetters(source), Shared: s.forwarders[chain.Spec.DeadLetterTopic] > 1}
		if source.DeadLetter != nil {
			if view.Unwatched, err = s.unwatched(ctx, chain.Spec); err != nil {
				return err
			}
		}
		chain.Findings = pipeline.Findings(chain.Spec, chain.Observed, view)
	}
	return nil
}

// readsDeadLetters reports whether the subscription is on a dead-letter topic, or is labelled as a pipeline's part.
func (s *survey) readsDeadLetters(sub *pipeline.Subscription) bool {
	return s.forwarders[sub.Topic] > 0 || sub.Labels.Foreign(sub.Name)
}

// unwatched is false where alert policies may not be read: the lack of an alert is only advice.
func (s *survey) unwatched(ctx context.Context, spec pipeline.Spec) (bool, error) {
	for _, project := range slices.Compact([]string{spec.Subscription.Project, spec.DeadLetterSubscription.Project}) {
		switch a, err := s.alertsOf(ctx, project); {
		case gcp.Lasting(err):
			return false, nil
		case err != nil || a.watch(spec):
			return false, err
		}
	}
	return true, nil
}
