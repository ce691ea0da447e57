package reconcile_test

import (
	"context"
	"errors"
	"testing"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/reconcile"
)

// smallProject has every topic and no grant. A key of failures is a subscription's id, or "list".
type smallProject struct {
	topicOf  map[string]string // by subscription; empty for an orphan
	failures map[string]error
}

func inSmallProject(kind pipeline.Kind, id string) pipeline.Ref {
	if id == "" {
		return pipeline.Ref{}
	}
	return pipeline.Ref{Kind: kind, Project: "shop-prod", ID: id}
}

func (smallProject) Topic(_ context.Context, name pipeline.Ref) (pipeline.Topic, error) {
	return pipeline.Topic{Name: name}, nil
}

func (p smallProject) Subscription(_ context.Context, name pipeline.Ref) (pipeline.Subscription, error) {
	topic, ok := p.topicOf[name.ID]
	if !ok {
		return pipeline.Subscription{}, gcp.ErrNotFound
	}
	sub := pipeline.Subscription{Name: name, Topic: inSmallProject(pipeline.KindTopic, topic)}
	if name.ID == "worker" {
		sub.DeadLetter = &pipeline.DeadLetterPolicy{Topic: inSmallProject(pipeline.KindTopic, "dead"), MaxAttempts: 5}
	}
	return sub, p.failures[name.ID]
}

func (p smallProject) TopicSubscriptions(_ context.Context, topic pipeline.Ref) (names []pipeline.Ref, err error) {
	for id, reads := range p.topicOf {
		if reads == topic.ID {
			names = append(names, inSmallProject(pipeline.KindSubscription, id))
		}
	}
	return names, p.failures["list"]
}

func (smallProject) Policy(context.Context, pipeline.Ref) (pipeline.Policy, error) { return nil, nil }

func (smallProject) AlertPolicies(context.Context, string) ([]pipeline.AlertPolicy, error) {
	return nil, nil
}

func TestDiscoverNeverTakesAnUnreadReaderForMissing(t *testing.T) {
	outage := errors.New("outage")
	type (
		topics   = map[string]string
		failures = map[string]error
	)
	for name, tc := range map[string]struct {
		project smallProject
		reader  string
		creates bool
		err     error
	}{
		"another name":            {project: smallProject{topicOf: topics{"keeper": "dead"}}, reader: "keeper"},
		"none":                    {project: smallProject{topicOf: topics{}}, reader: "dead-sub", creates: true},
		"an orphan has the name":  {project: smallProject{topicOf: topics{"dead-sub": "", "dead-sub-2": "other"}}, reader: "dead-sub-3", creates: true},
		"the listing is refused":  {project: smallProject{topics{"keeper": "dead"}, failures{"list": gcp.ErrDenied}}, reader: "dead-sub"},
		"the only one is refused": {project: smallProject{topics{"keeper": "dead"}, failures{"keeper": gcp.ErrDenied}}, reader: "keeper"},
		"one of two is refused":   {project: smallProject{topics{"hidden": "dead", "keeper": "dead"}, failures{"hidden": gcp.ErrDenied}}, reader: "keeper"},
		"the listing fails":       {project: smallProject{topics{}, failures{"list": outage}}, err: outage},
		"one of two fails":        {project: smallProject{topics{"flaky": "dead", "keeper": "dead"}, failures{"flaky": outage}}, err: outage},
	} {
		t.Run(name, func(t *testing.T) {
			tc.project.topicOf["worker"] = "orders"
			spec, _, err := reconcile.Discover(t.Context(), tc.project, inSmallProject(pipeline.KindSubscription, "worker"), "42", reconcile.Scope{Grants: true})
			if !errors.Is(err, tc.err) {
				t.Fatalf("error %v, want %v", err, tc.err)
			}
			if err == nil && (spec.DeadLetterSubscription.ID != tc.reader || spec.Manage.DeadLetterSubscription != tc.creates) {
				t.Errorf("%s, managed %t; want %s, %t", spec.DeadLetterSubscription.ID, spec.Manage.DeadLetterSubscription, tc.reader, tc.creates)
			}
		})
	}
}
