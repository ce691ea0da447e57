package pipeline

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
)

// standing is a pipeline, and what is seen of it once it has been applied.
func standing() (Spec, Observed) {
	s := Defaults(Ref{KindSubscription, "some-project", "sub"}, Ref{KindTopic, "some-project", "top"})
	s.ProjectNumber = "42"
	c := Change{Prior: &s, Want: s}
	return s, Observed{
		Topic:                  Found(c.topic(Topic{Name: s.Topic}, TopicSettings{})),
		DeadLetterTopic:        Found(c.topic(Topic{Name: s.DeadLetterTopic}, TopicSettings{})),
		Subscription:           Found(c.source(Subscription{}, true)),
		DeadLetterSubscription: Found(c.reader(Subscription{})),
		Publisher:              Grant{Status: GrantHeld},
		Subscriber:             Grant{Status: GrantHeld},
	}
}

func wantStages(t *testing.T, plan Plan, want string) {
	t.Helper()
	got := regexp.MustCompile(`projects/some-project/(topics|subscriptions|snapshots)/|-[0-9a-f]{8}\b|roles/pubsub\.`).
		ReplaceAllStringFunc(plan.Stages.String(), func(part string) string {
			if strings.Contains(part, "snapshots") {
				return "snapshot:"
			}
			return ""
		})
	want = strings.ReplaceAll(strings.TrimSpace(want), "\t", "")
	if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("stages (-want +got):\n%s", diff)
	}
}

func TestConvergeOrdersItsSteps(t *testing.T) {
	holding := func(s Spec, o *Observed, stage string) {
		o.Holding = Found(Subscription{
			Name: s.HoldingSubscription(), Topic: s.Topic, Labels: Labels{OwnerLabel: Owner(s.Subscription), stageLabel: stage},
		})
	}
	const clearUp = "delete snapshot:sub-backlog; delete snapshot:sub-holding; delete sub-trial\ndelete sub-holding"
	for name, c := range map[string]struct {
		arrange func(*Change, *Observed)
		want    string
	}{
		"nothing to do": {func(*Change, *Observed) {}, ""},
		"create": {func(c *Change, o *Observed) { c.Prior, *o = nil, Observed{} }, `
			create top; create sub-dlq
			create sub-dlq-sub
			create sub
			grant publisher on sub-dlq; grant subscriber on sub`},
		"only what differs is masked": {func(c *Change, _ *Observed) { c.Want.MaxAttempts, c.Want.RetainAcked = 9, true }, `
			update retain_acked_messages, dead_letter_policy of sub`},
		"the reader comes before the grants and the policy": {func(_ *Change, o *Observed) {
			o.DeadLetterSubscription, o.Publisher, o.Subscriber, o.Subscription.Value.DeadLetter = Seen[Subscription]{}, Grant{}, Grant{}, nil
		}, `
			create sub-dlq-sub
			grant publisher on sub-dlq; grant subscriber on sub
			update dead_letter_policy of sub`},
		"nothing is granted while an unmanaged reader is missing": {func(c *Change, o *Observed) {
			c.Prior.Manage.DeadLetterSubscription, c.Want.Manage.DeadLetterSubscription = false, false
			o.DeadLetterSubscription, o.Publisher, o.Subscription.Value.DeadLetter = Seen[Subscription]{}, Grant{}, nil
		}, ""},
		"a policy that points elsewhere is moved before the subscriber grant": {func(_ *Change, o *Observed) {
			o.Subscription.Value.DeadLetter.Topic.ID, o.Subscriber = "void", Grant{}
		}, `
			update dead_letter_policy of sub
			grant subscriber on sub`},
		"the policy is lifted before its topic comes back": {func(_ *Change, o *Observed) {
			o.DeadLetterTopic, o.DeadLetterSubscription.Value.Topic, o.Publisher = Seen[Topic]{}, Ref{}, Grant{}
		}, `
			check that sub-dlq-sub is empty
			update dead_letter_policy of sub
			create sub-dlq
			check that sub-dlq-sub is empty
			delete sub-dlq-sub
			create sub-dlq-sub
			grant publisher on sub-dlq
			update dead_letter_policy of sub`},
		"rebuild": {func(c *Change, _ *Observed) { c.Want.Filter = "attributes:a" }, `
			delete snapshot:sub-backlog; delete snapshot:sub-holding; create sub-holding
			try the new filter on sub-trial
			snapshot sub as snapshot:sub-backlog
			seek sub-holding to snapshot:sub-backlog
			copy IAM members from sub to sub-holding; snapshot sub-holding as snapshot:sub-holding
			update labels of sub-holding
			delete sub
			create sub
			copy IAM members from sub-holding to sub; snapshot sub-holding as snapshot:sub-holding
			seek sub to snapshot:sub-holding
			update labels of sub-holding
			` + clearUp},
		"a rebuild called off while copying never seeks the subscription": {func(c *Change, o *Observed) { holding(c.Want, o, stageCopying) }, clearUp},
		"a restored rebuild delivers nothing again":                       {func(c *Change, o *Observed) { holding(c.Want, o, stageRestored) }, clearUp},
		"a copied rebuild restores whichever subscription is there": {func(c *Change, o *Observed) { holding(c.Want, o, stageCopied) }, `
			copy IAM members from sub-holding to sub; snapshot sub-holding as snapshot:sub-holding
			seek sub to snapshot:sub-holding
			update labels of sub-holding
			` + clearUp},
		"a part that another pipeline has labelled is left alone": {func(c *Change, o *Observed) {
			c.Want.TopicSettings.Retention, o.Topic.Value.Labels = Day, Labels{OwnerLabel: "0123"}
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s, o := standing()
			change := Change{Prior: &s, Want: s}
			c.arrange(&change, &o)
			drift, _ := finding.Split(Findings(s, o, View{Declared: true}))
			change.Drift = finding.Lines(drift)
			plan, err := Converge(change, o, Former{})
			if err != nil {
				t.Fatal(err)
			}
			wantStages(t, plan, c.want)
		})
	}
}

func TestDestroyOrdersItsSteps(t *testing.T) {
	s, o := standing()
	alone := Neighbours{Subscribers: map[Ref]Seen[[]Ref]{s.Topic: Found([]Ref{s.Subscription}), s.DeadLetterTopic: Found([]Ref{s.DeadLetterSubscription})}}
	wantStages(t, Destroy(Removal{Spec: s}, o, alone), `
		check that sub is empty; check that sub-dlq-sub is empty
		update dead_letter_policy of sub
		check that sub is empty; check that sub-dlq-sub is empty
		delete sub
		look for new users, then delete sub-dlq-sub, then delete top; delete sub-dlq`)

	s.ForceDestroy = true
	wantStages(t, Destroy(Removal{Spec: s, KeepTopic: true}, o, alone), `
		delete sub
		delete sub-dlq-sub
		update labels of top; delete sub-dlq`)
}

// The label is a stored format: every later release must compute the same one.
func TestOwnerIsHalfTheSHA256OfTheID(t *testing.T) {
	if got, want := Owner(Ref{KindSubscription, "some-project", "sub"}), "b40fae862a80ba5be831225b14cfb289"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
