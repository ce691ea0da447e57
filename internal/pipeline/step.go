package pipeline

import (
	"fmt"
	"strings"

	"github.com/deadletter/terraform-provider-deadletter/internal/steps"
)

// Step is one action, as plain data. Each is safe to repeat.
type Step interface{ fmt.Stringer }

// Plan is the way from what was observed to what is wanted.
type Plan struct {
	Stages steps.Stages[Step]
	Undo   []Undo
	// Warnings name what is left in place, and why.
	Warnings []string
}

// Undo takes back a half-made change when one of the stages First to Last fails.
type Undo struct {
	First, Last int
	Stages      steps.Stages[Step]
}

// guardFirst puts the checks for waiting messages ahead of the first write.
func (p *Plan) guardFirst(guards []Step) {
	if len(guards) == 0 {
		return
	}
	p.Stages = append(steps.Stages[Step]{guards}, p.Stages...)
	for i := range p.Undo {
		p.Undo[i].First++
		p.Undo[i].Last++
	}
}

// undoSince arranges for undo to run if a stage from first to the latest fails.
func (p *Plan) undoSince(first int, undo ...[]Step) {
	p.Undo = append(p.Undo, Undo{First: first, Last: len(p.Stages) - 1, Stages: undo})
}

// The steps. A create succeeds if the object is there already and carries the same owner; a delete, if it is gone.
type (
	// CreateTopic makes a topic.
	CreateTopic struct{ Topic Topic }
	// UpdateTopic writes some fields of a topic.
	UpdateTopic struct {
		Topic  Topic
		Fields []Field
	}
	// CreateSubscription makes a subscription.
	CreateSubscription struct {
		Subscription Subscription
		// AwaitGrant is set when the service checks a grant that was made a moment ago, and may not see it yet.
		AwaitGrant bool
	}
	// UpdateSubscription writes some fields of a subscription.
	UpdateSubscription struct {
		Subscription Subscription
		Fields       []Field
		AwaitGrant   bool
	}
	// Delete removes a topic, a subscription or a snapshot.
	Delete struct{ Name Ref }
	// Guard refuses to go on while messages wait in a subscription.
	Guard struct {
		Subscription Subscription
		// DeadLetters is set for the subscription that replay and purge work on.
		DeadLetters bool
		// Fresh is set for a subscription made by this very call, of which no metric exists yet.
		Fresh bool
	}
	// AddMembers adds to an object's IAM policy and keeps the rest of it.
	AddMembers struct {
		On       Ref
		Bindings Policy
	}
	// CopyMembers adds one subscription's IAM members to another.
	CopyMembers struct{ From, To Ref }
	// TryFilter makes a subscription and removes it, to learn whether the service takes its filter.
	TryFilter struct{ Subscription Subscription }
	// Snapshot keeps a subscription's backlog, and all that is published to its topic from then on.
	Snapshot struct {
		Name Ref
		Of   Subscription
	}
	// Seek gives a subscription the messages of a snapshot, and waits until that has settled.
	Seek struct{ Subscription, Snapshot Ref }
	// PutAlert makes an alert policy or, if it has a name, replaces it.
	PutAlert struct{ Policy AlertPolicy }
	// DeleteAlert removes an alert policy.
	DeleteAlert struct{ Policy AlertPolicy }
)

func (s CreateTopic) String() string        { return "create " + s.Topic.Name.String() }
func (s CreateSubscription) String() string { return "create " + s.Subscription.Name.String() }
func (s UpdateTopic) String() string        { return describeUpdate(s.Topic.Name, s.Fields) }
func (s UpdateSubscription) String() string { return describeUpdate(s.Subscription.Name, s.Fields) }
func (s Delete) String() string             { return "delete " + s.Name.String() }
func (s Guard) String() string              { return fmt.Sprintf("check that %s is empty", s.Subscription.Name) }
func (s CopyMembers) String() string {
	return fmt.Sprintf("copy IAM members from %s to %s", s.From, s.To)
}
func (s TryFilter) String() string { return "try the new filter on " + s.Subscription.Name.String() }
func (s Snapshot) String() string  { return fmt.Sprintf("snapshot %s as %s", s.Of.Name, s.Name) }
func (s Seek) String() string      { return fmt.Sprintf("seek %s to %s", s.Subscription, s.Snapshot) }
func (s PutAlert) String() string {
	return fmt.Sprintf("write the alert policy %q", s.Policy.DisplayName)
}
func (s DeleteAlert) String() string { return "delete " + s.Policy.Name }

func (s AddMembers) String() string {
	roles := make([]string, len(s.Bindings))
	for i, b := range s.Bindings {
		roles[i] = b.Role
	}
	return fmt.Sprintf("grant %s on %s", strings.Join(roles, " and "), s.On)
}

func describeUpdate(name Ref, fields []Field) string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = string(field)
	}
	return fmt.Sprintf("update %s of %s", strings.Join(names, ", "), name)
}

// liftPolicy stops forwarding. Failing messages are retried until the policy is back.
func liftPolicy(source Subscription) Step {
	source.DeadLetter = nil
	return restorePolicy(source)
}

func restorePolicy(source Subscription) Step {
	return UpdateSubscription{Subscription: source, Fields: []Field{FieldDeadLetter}}
}

func relabel(name Ref, labels Labels) Step {
	if name.Kind == KindTopic {
		return UpdateTopic{Topic: Topic{Name: name, Labels: labels}, Fields: []Field{FieldLabels}}
	}
	return UpdateSubscription{Subscription: Subscription{Name: name, Labels: labels}, Fields: []Field{FieldLabels}}
}
