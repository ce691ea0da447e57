package fleet

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/deadletter/terraform-provider-deadletter/internal/gcp"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/reconcile"
)

// Ejection says which pipelines to hand back.
type Ejection struct {
	// Project defaults to the client's.
	Project       string
	Subscriptions []string
	// From has the addresses of their pipelines. With none, they are as Adopt names them.
	From []string
	// References also takes the topics and dead-letter subscriptions that carry no pipeline's label.
	References bool
}

// A removed block takes a whole resource, with no instance key at any level.
var pipelineAddress = regexp.MustCompile(`^(module\.[\pL_][\pL\pN_-]*\.)*` + pipelineType + `\.[\pL_][\pL\pN_-]*$`)

// Eject writes the removed, import and hashicorp/google blocks that take over from pipelines, and change no object.
func Eject(ctx context.Context, client *gcp.Client, e Ejection) ([]byte, error) {
	names, _, err := Selection{Project: e.Project, Subscriptions: e.Subscriptions}.names(ctx, client)
	if err != nil {
		return nil, err
	}
	w := &ejector{survey: newSurvey(client), references: e.References, taken: addresses{}, written: map[pipeline.Ref]string{}, granted: map[grant]bool{}}
	from, err := e.addresses(names)
	if err != nil {
		return nil, err
	}
	chains, err := w.discoverNamed(ctx, names, reconcile.Scope{Alerts: true})
	if err != nil {
		return nil, err
	}
	config := render(func(file body) {
		file.comment("Replace the pipelines' resource blocks with this. The plan must import, and destroy nothing:")
		file.comment("a pipeline whose address differs from its removed block's would be destroyed.")
		for _, address := range from {
			removed := file.section("removed")
			removed.reference("from", address)
			removed.section("lifecycle").boolean("destroy", false)
		}
	})
	// Parts come before the subscriptions, which then refer to them whichever pipeline they came with.
	for _, chain := range chains {
		w.parts(chain)
	}
	for _, chain := range chains {
		if err := w.rest(ctx, chain); err != nil {
			return nil, err
		}
	}
	return append(config, w.config...), nil
}

// addresses lists what to remove from the state, each once: pipelines made by for_each share an address.
func (e Ejection) addresses(names []pipeline.Ref) ([]string, error) {
	var from []string
	for _, address := range e.From {
		if address = strings.TrimSpace(address); !pipelineAddress.MatchString(address) {
			return nil, fmt.Errorf("%q is not a pipeline's address: write %s.NAME, after module.NAME. if it is in one, and with no [key]", address, pipelineType)
		}
		if !slices.Contains(from, address) {
			from = append(from, address)
		}
	}
	if len(from) == 0 {
		taken := addresses{}
		for _, name := range slices.SortedFunc(slices.Values(names), pipeline.CompareRefs) {
			from = append(from, taken.next(pipelineType, name))
		}
	}
	return from, nil
}

type grant struct {
	on     pipeline.Ref
	member string
}

// ejector writes each object once, however many of the pipelines share it.
type ejector struct {
	*survey
	references bool
	taken      addresses
	written    map[pipeline.Ref]string // addresses
	granted    map[grant]bool
	config     []byte
}

func (w *ejector) add(write func(body)) { w.config = append(append(w.config, '\n'), render(write)...) }

// takes reports whether a part that exists is to be written. A reference is most likely in someone's configuration.
func (w *ejector) takes(c Chain, part pipeline.Ref) bool {
	labels, exists := c.Observed.Labels(part)
	return exists && w.written[part] == "" && (c.Spec.Manages(part) || w.references && !labels.Foreign(c.Spec.Subscription))
}

func (w *ejector) parts(c Chain) {
	for _, topic := range []*pipeline.Topic{c.Observed.Topic.Value, c.Observed.DeadLetterTopic.Value} {
		if topic != nil && w.takes(c, topic.Name) {
			w.topic(*topic)
		}
	}
}

// unfit names a subscription of the chain that would be written, and that only a replacement can repair.
func (w *ejector) unfit(c Chain) pipeline.Ref {
	if c.needsRebuild() {
		return c.Spec.Subscription
	}
	for _, sub := range []*pipeline.Subscription{c.Observed.DeadLetterSubscription.Value, c.Observed.Archive.Value} {
		if sub != nil && w.takes(c, sub.Name) && !sub.Reads(sub.Topic) {
			return sub.Name
		}
	}
	return pipeline.Ref{}
}

func (w *ejector) rest(ctx context.Context, c Chain) error {
	s, o := c.Spec, c.Observed
	source := c.source()
	if holding := c.deadLetterHolding(); holding != nil {
		return fmt.Errorf("%s keeps dead letters for a rebuild that has not finished, and no resource would manage it: "+
			"apply its pipeline first", holding.Name)
	}
	if broken := w.unfit(c); !broken.IsZero() {
		return fmt.Errorf("%s is orphaned, detached or half-way through a rebuild, and hashicorp/google would replace it with no regard "+
			"for its messages: apply its pipeline first", broken)
	}
	switch {
	case ownedElsewhere(source):
		w.add(func(file body) {
			file.comment("%s has another owner and is not imported. It keeps its dead-letter policy, which no resource then manages.", s.Subscription.ID)
		})
	case w.written[source.Name] == "":
		w.subscription(*source)
	}
	if w.takes(c, s.DeadLetterSubscription) {
		w.subscription(*o.DeadLetterSubscription.Value)
	}
	if !s.Archive.IsZero() {
		w.subscription(*o.Archive.Value)
		w.add(func(file body) {
			file.comment("The service agent's grant on %s stays, and is not imported.", s.Archive)
		})
	}
	if err := errors.Join(w.grant(ctx, s.PublisherNeed()), w.grant(ctx, s.SubscriberNeed())); err != nil {
		return err
	}
	if s.Alert != nil {
		w.alertPolicy(s.Subscription, (*o.Alerts.Value)[0])
	}
	left := slices.DeleteFunc([]pipeline.Ref{s.Topic, s.DeadLetterTopic, s.DeadLetterSubscription}, func(part pipeline.Ref) bool {
		return w.written[part] != "" || !o.Has(part)
	})
	if len(left) > 0 {
		w.add(func(file body) {
			file.comment("Not imported, since they lack the label of %s (see --references):", s.Subscription.ID)
			for _, part := range left {
				file.comment("%s", part)
			}
		})
	}
	return nil
}

// grant writes a member that the object's own policy has: nothing else could be imported.
func (w *ejector) grant(ctx context.Context, need pipeline.Need) error {
	key := grant{need.On, need.Member()}
	if w.granted[key] {
		return nil
	}
	w.granted[key] = true
	policy, err := w.Policy(ctx, need.On)
	switch role := need.Roles[0]; {
	case errors.Is(err, gcp.ErrNotFound), errors.Is(err, pipeline.ErrUnsupported):
	case gcp.Lasting(err) || err == nil && need.Agent == "":
		w.add(func(file body) {
			file.comment("The service agent's grant on %s is not imported: its policy or the project's number could not be read.", need.On)
		})
	case err == nil && len(policy.Lacking(pipeline.Policy{{Role: role, Members: []string{need.Member()}}})) == 0:
		w.member(need.On, role, need.Member())
	}
	return unlessLasting(err)
}
