package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/reconcile"
)

// Selection picks subscriptions.
type Selection struct {
	// Project defaults to the client's.
	Project string
	// Subscriptions are ids or paths. With none, all that have a dead-letter policy are picked.
	Subscriptions []string
	// All adds those without a policy, except the ones that read dead letters.
	All bool
}

// names resolves the subscriptions that were named, each once, and lists the projects to look at.
func (sel Selection) names(ctx context.Context, client *gcp.Client) (names []pipeline.Ref, projects []string, err error) {
	project := client.Project()
	if sel.Project != "" {
		if project, err = pipeline.ParseProject(sel.Project); err != nil {
			return nil, nil, err
		}
	}
	seen := map[pipeline.Ref]bool{}
	for _, text := range sel.Subscriptions {
		name, err := client.Resolve(ctx, pipeline.KindSubscription, text, project)
		if err != nil {
			return nil, nil, err
		}
		if !seen[name] {
			seen[name], names, projects = true, append(names, name), append(projects, name.Project)
		}
	}
	if len(names) == 0 && project != "" {
		projects = []string{project}
	}
	projects, err = resolveProjects(ctx, client, projects)
	return names, projects, err
}

// pick surveys the projects of a selection, and returns its subscriptions by name.
func pick(ctx context.Context, client *gcp.Client, sel Selection) (*survey, []*pipeline.Subscription, error) {
	names, projects, err := sel.names(ctx, client)
	if err != nil {
		return nil, nil, err
	}
	s := newSurvey(client)
	if err := errors.Join(s.list(ctx, projects)...); err != nil {
		return nil, nil, err
	}
	if len(names) == 0 {
		return s, s.pipelines(sel.All), nil
	}
	slices.SortFunc(names, pipeline.CompareRefs)
	subs := make([]*pipeline.Subscription, len(names))
	for i, name := range names {
		if subs[i] = s.subscriptions[name]; subs[i] == nil {
			return nil, nil, reconcile.NoSuchSubscription(name)
		}
		if subs[i].DeadLetter == nil && subs[i].Labels.Foreign(name) {
			return nil, nil, fmt.Errorf("%s is a part of another pipeline (see its label %s): name that pipeline's own subscription instead",
				name, pipeline.OwnerLabel)
		}
	}
	return s, subs, nil
}

// pipelines lists the subscriptions that have a dead-letter policy and, with all, those that should have one.
func (s *survey) pipelines(all bool) []*pipeline.Subscription {
	deadLetterTopics := map[pipeline.Ref]bool{}
	for _, sub := range s.listed {
		deadLetterTopics[pipeline.Outline(*sub).DeadLetterTopic] = true
	}
	return slices.DeleteFunc(slices.Clone(s.listed), func(sub *pipeline.Subscription) bool {
		return sub.DeadLetter == nil && (!all || s.readsDeadLetters(sub) || deadLetterTopics[sub.Topic])
	})
}

// triggered reports whether the subscription looks like one that Eventarc or Cloud Functions made for a trigger.
func triggered(sub *pipeline.Subscription) bool {
	return sub.Delivery.Push != nil && (strings.HasPrefix(sub.Name.ID, "eventarc-") || strings.HasPrefix(sub.Name.ID, "gcf-"))
}

// ownedElsewhere reports whether a pipeline may only attach to the subscription.
func ownedElsewhere(sub *pipeline.Subscription) bool {
	return sub.Labels.Foreign(sub.Name) || triggered(sub) && !sub.Labels.OwnedBy(sub.Name)
}

// List returns the pipelines of a selection as an import would take them. It reads no IAM policy.
func List(ctx context.Context, client *gcp.Client, sel Selection) ([]pipeline.Spec, error) {
	s, subs, err := pick(ctx, client, sel)
	if err != nil {
		return nil, err
	}
	chains, err := s.discover(ctx, subs, reconcile.Scope{Alerts: true}, nil)
	specs := make([]pipeline.Spec, len(chains))
	for i, chain := range chains {
		specs[i] = chain.Spec
	}
	return specs, err
}

// Inspect judges one subscription as an audit would, but lists no project. It therefore cannot tell that a
// subscription reads another's dead letters, unless its label says so.
func Inspect(ctx context.Context, client *gcp.Client, project, subscription string) (Chain, error) {
	names, _, err := Selection{Project: project, Subscriptions: []string{subscription}}.names(ctx, client)
	if err != nil {
		return Chain{}, err
	}
	s := newSurvey(client)
	chains, err := s.discoverNamed(ctx, names, reconcile.Scope{Grants: true})
	if err == nil {
		err = s.judge(ctx, chains)
	}
	if err != nil {
		return Chain{}, err
	}
	return chains[0], nil
}

// discoverNamed is discover for subscriptions of projects that were not listed.
func (s *survey) discoverNamed(ctx context.Context, names []pipeline.Ref, scope reconcile.Scope) ([]Chain, error) {
	for _, name := range names {
		sub, err := s.Subscription(ctx, name)
		if errors.Is(err, gcp.ErrNotFound) {
			err = reconcile.NoSuchSubscription(name)
		}
		if err != nil {
			return nil, err
		}
		s.listed = append(s.listed, &sub)
	}
	return s.discover(ctx, s.listed, scope, nil)
}
