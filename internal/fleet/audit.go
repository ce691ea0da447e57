package fleet

import (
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
	chains, err := s.chains(ctx, s.listed, reconcile.Scope{Grants: true}, progress)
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
			if (f.Code == finding.DeadLetterSubscriptionOrphaned || f.Code == finding.RebuildUnfinished) && f.Object != chain.Spec.Subscription.String() {
				said[f.Object] = true
			}
		}
	}
	var all finding.Report
	for _, chain := range chains {
		name := chain.Spec.Subscription.String()
		if said[name] && chain.Observed.Subscription.Value.DeadLetter == nil {
			continue
		}
		for _, f := range chain.Findings {
			all = append(all, finding.Entry{Subscription: name, Finding: f})
		}
	}
	return all
}

// chains discovers and judges listed subscriptions.
func (s *survey) chains(ctx context.Context, subs []*pipeline.Subscription, scope reconcile.Scope, progress Progress) ([]Chain, error) {
	chains := make([]Chain, len(subs))
	var mu sync.Mutex
	done := 0
	g, gctx := errgroup.WithContext(ctx)
	g.SetLimit(readsAtOnce)
	for i, sub := range subs {
		g.Go(func() (err error) {
			if err := gctx.Err(); err != nil {
				return err
			}
			chains[i].Spec, chains[i].Observed, err = reconcile.Discover(gctx, lens{s, sub.Name}, sub.Name, s.projects[sub.Name.Project].number, scope)
			chains[i].Observed.Subscription.Value = sub // the listing's copy, so that the other can be freed
			mu.Lock()
			defer mu.Unlock()
			if done++; progress != nil {
				progress(done, len(subs))
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return chains, s.judge(ctx, chains)
}

func (s *survey) judge(ctx context.Context, chains []Chain) error {
	graph, err := s.graph(ctx)
	if err != nil {
		return err
	}
	for i := range chains {
		chain := &chains[i]
		source := chain.Observed.Subscription.Value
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
