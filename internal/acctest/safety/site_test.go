package safety

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/proto"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

// counter numbers the calls of each method on each resource.
type counter struct {
	mu   sync.Mutex
	seen map[[2]string]int
}

func (c *counter) next(call sandbox.Call) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen == nil {
		c.seen = map[[2]string]int{}
	}
	key := [2]string{call.Method, call.Resource}
	c.seen[key]++
	return c.seen[key]
}

var importID = regexp.MustCompile(`import \{ to = [^}]* id = "([^"]+)" \}`)

func printedImports(result acctest.Result) []string {
	var ids []string
	for _, match := range importID.FindAllStringSubmatch(result.Text(), -1) {
		ids = append(ids, match[1])
	}
	return ids
}

func importBlock(to, id string) string {
	return fmt.Sprintf("import {\n to = %s\n id = %q\n}\n", to, id)
}

// site is one project with the pipeline "worker" in it, a stranger, and the books of what was published.
// Its methods without a testing.T may be called from the sandbox's goroutines.
type site struct {
	*acctest.World
	stranger []proto.Message

	mu       sync.Mutex
	owed     []string // payloads that a subscription of the pipeline was there to receive
	sent     int
	exposed  bool     // whether forwarding into a topic without subscription is someone else's doing
	breaches []string // of the invariants, seen between two calls
}

func newSite(w *acctest.World, project string) *site {
	s := &site{World: w.In(project)}
	s.CreateTopic("theirs")
	s.CreateSubscription(&pubsubpb.Subscription{Name: "theirs-sub", Topic: "theirs", ExpirationPolicy: &pubsubpb.ExpirationPolicy{}})
	s.Grant(s.TopicPath("theirs"), acctest.Publisher, consumer)
	s.stranger = s.strangersObjects()
	return s
}

func (s *site) strangersObjects() []proto.Message {
	policy, _ := s.IAM.GetIamPolicy(context.Background(), &iampb.GetIamPolicyRequest{Resource: s.TopicPath("theirs")})
	return []proto.Message{s.Topic("theirs"), s.Subscription("theirs-sub"), policy}
}

func (s *site) subscribers(topic string) []string {
	reply, _ := s.Topics.ListTopicSubscriptions(context.Background(), &pubsubpb.ListTopicSubscriptionsRequest{Topic: topic})
	return reply.GetSubscriptions()
}

// send publishes one message. It is owed if the pipeline was there to receive it, or always if certain is set.
func (s *site) send(topic string, certain bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent++
	payload := fmt.Sprintf("message-%04d", s.sent)
	heard := slices.ContainsFunc(s.subscribers(s.TopicPath(topic)), func(name string) bool {
		return name == s.SubscriptionPath("worker") || strings.Contains(name, "/worker-holding-")
	})
	_, err := s.Topics.Publish(context.Background(), &pubsubpb.PublishRequest{
		Topic: s.TopicPath(topic), Messages: []*pubsubpb.PubsubMessage{message(payload, "eu")},
	})
	if err == nil && (heard || certain) {
		s.owed = append(s.owed, payload)
	}
}

// consume acknowledges what the subscription offers at this moment.
func (s *site) consume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, name := context.Background(), s.SubscriptionPath("worker")
	reply, _ := s.Subscriptions.Pull(ctx, &pubsubpb.PullRequest{Subscription: name, MaxMessages: 1000, ReturnImmediately: true}) //nolint:staticcheck // It must not wait.
	for _, received := range reply.GetReceivedMessages() {
		_, _ = s.Subscriptions.Acknowledge(ctx, &pubsubpb.AcknowledgeRequest{Subscription: name, AckIds: []string{received.AckId}})
	}
}

// forwardsTo is the topic that a failing message would be forwarded to now, or nothing.
func (s *site) forwardsTo() string {
	ctx := context.Background()
	granted := func(resource, role string) bool {
		policy, _ := s.IAM.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{Resource: resource})
		return slices.ContainsFunc(policy.GetBindings(), func(b *iampb.Binding) bool {
			return b.Role == role && slices.Contains(b.Members, "serviceAccount:"+s.Sandbox.ServiceAgent(s.Project))
		})
	}
	sub, _ := s.Subscriptions.GetSubscription(ctx, &pubsubpb.GetSubscriptionRequest{Subscription: s.SubscriptionPath("worker")})
	if topic := sub.GetDeadLetterPolicy().GetDeadLetterTopic(); topic != "" && granted(topic, acctest.Publisher) && granted(sub.Name, acctest.Subscriber) {
		return topic
	}
	return ""
}

// losing reports whether a dead letter would vanish now. It looks twice, since the product may be writing meanwhile.
func (s *site) losing() bool {
	topic := s.forwardsTo()
	return topic != "" && len(s.subscribers(topic)) == 0 && s.forwardsTo() == topic && len(s.subscribers(topic)) == 0
}

// watch records it if the product has let forwarding run into a topic without subscription.
func (s *site) watch(before sandbox.Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	losing := s.losing()
	if losing && !s.exposed {
		s.breaches = append(s.breaches, fmt.Sprintf("before %s %s, dead letters were forwarded to a topic without subscription", before.Method, before.Resource))
	}
	s.exposed = losing
}

// audit lists the invariants that do not hold. readers names every dead-letter subscription that the pipeline had.
func (s *site) audit(readers ...string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	problems := slices.Clone(s.breaches)
	var accounted []string
	for _, name := range append(readers, "worker") {
		path := s.SubscriptionPath(name)
		accounted = slices.Concat(accounted, payloads(s.Sandbox.Backlog(path)), payloads(s.Sandbox.Acknowledged(path)))
	}
	if lost := slices.DeleteFunc(slices.Clone(s.owed), func(p string) bool { return slices.Contains(accounted, p) }); len(lost) > 0 {
		problems = append(problems, fmt.Sprintf("%d of %d messages are lost: %v", len(lost), len(s.owed), lost))
	}
	if !slices.EqualFunc(s.stranger, s.strangersObjects(), proto.Equal) {
		problems = append(problems, "a stranger's object or policy has changed")
	}
	for _, object := range s.Objects() {
		if strings.HasPrefix(object, "snapshots/") || strings.Contains(object, "-holding-") || strings.Contains(object, "-trial-") {
			problems = append(problems, object+" is left over")
		}
	}
	return problems
}
