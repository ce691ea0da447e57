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

func (c *counter) next(method, resource string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen == nil {
		c.seen = map[[2]string]int{}
	}
	key := [2]string{method, resource}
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

// sourceNames are the names that the pipeline under test can have.
var sourceNames = []string{"worker", "shipper"}

func isScratch(name string) bool { return strings.Contains(name, "-scratch-") }

// site is one project with the pipeline in it, a stranger, and the books of what was published.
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

// isSource reports whether the subscription is the pipeline's own, or stands in for that.
func (s *site) isSource(path string) bool {
	return slices.ContainsFunc(sourceNames, func(name string) bool {
		return path == s.SubscriptionPath(name) || strings.HasPrefix(path, s.SubscriptionPath(name+"-holding-"))
	})
}

// send publishes one message. It is owed if the pipeline was there to receive it, or always if certain is set.
func (s *site) send(topic string, certain bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	heard := slices.ContainsFunc(s.subscribers(s.TopicPath(topic)), s.isSource)
	if payload, err := s.publish(topic, "eu"); err == nil && (heard || certain) {
		s.owed = append(s.owed, payload)
	}
}

func (s *site) publish(topic, region string) (payload string, err error) {
	s.sent++
	payload = fmt.Sprintf("%s-%04d", region, s.sent)
	_, err = s.Topics.Publish(context.Background(), &pubsubpb.PublishRequest{
		Topic: s.TopicPath(topic), Messages: []*pubsubpb.PubsubMessage{message(payload, region)},
	})
	return payload, err
}

// work plays a consumer under each of the pipeline's names: it leases up to limit messages, and answers each.
func (s *site) work(limit int32, answer func(subscription string, i int, ackID string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range sourceNames {
		path := s.SubscriptionPath(name)
		reply, _ := s.Subscriptions.Pull(context.Background(), &pubsubpb.PullRequest{
			Subscription: path, MaxMessages: limit, ReturnImmediately: true, //nolint:staticcheck // It must not wait.
		})
		for i, received := range reply.GetReceivedMessages() {
			answer(path, i, received.AckId)
		}
	}
}

// consume acknowledges all that is offered at this moment.
func (s *site) consume() {
	s.work(1000, func(subscription string, _ int, ackID string) {
		_, _ = s.Subscriptions.Acknowledge(context.Background(), &pubsubpb.AcknowledgeRequest{Subscription: subscription, AckIds: []string{ackID}})
	})
}

// struggle nacks every other message that is offered, and sits on the rest. No pull finds any of them for a while.
func (s *site) struggle() {
	s.work(1000, func(subscription string, i int, ackID string) {
		if i%2 == 0 {
			_, _ = s.Subscriptions.ModifyAckDeadline(context.Background(), &pubsubpb.ModifyAckDeadlineRequest{Subscription: subscription, AckIds: []string{ackID}})
		}
	})
}

// forwardsTo is the topic that a failing message of the subscription would be forwarded to now, or nothing.
func (s *site) forwardsTo(name string) string {
	ctx := context.Background()
	granted := func(resource, role string) bool {
		policy, _ := s.IAM.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{Resource: resource})
		return slices.ContainsFunc(policy.GetBindings(), func(b *iampb.Binding) bool {
			return b.Role == role && slices.Contains(b.Members, "serviceAccount:"+s.Sandbox.ServiceAgent(s.Project))
		})
	}
	sub, _ := s.Subscriptions.GetSubscription(ctx, &pubsubpb.GetSubscriptionRequest{Subscription: s.SubscriptionPath(name)})
	if topic := sub.GetDeadLetterPolicy().GetDeadLetterTopic(); topic != "" && granted(topic, acctest.Publisher) && granted(sub.Name, acctest.Subscriber) {
		return topic
	}
	return ""
}

// losing reports whether a dead letter would vanish now. It looks twice, since the product may be writing meanwhile.
func (s *site) losing() bool {
	unread := func(topic string) bool { return len(slices.DeleteFunc(s.subscribers(topic), isScratch)) == 0 }
	return slices.ContainsFunc(sourceNames, func(name string) bool {
		topic := s.forwardsTo(name)
		return topic != "" && unread(topic) && s.forwardsTo(name) == topic && unread(topic)
	})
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

// ownSubscriptions lists the ids of the pipeline's subscriptions that exist, less the private copies.
func (s *site) ownSubscriptions() []string {
	var ids []string
	for _, object := range s.Objects() {
		if id, ok := strings.CutPrefix(object, "subscriptions/"); ok && id != "theirs-sub" && !isScratch(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// lost lists those of the payloads that neither wait in the pipeline nor were acknowledged under one of the names.
func (s *site) lost(owed []string, acknowledgedUnder []string) []string {
	accounted := map[string]bool{}
	for _, name := range slices.Concat(s.ownSubscriptions(), acknowledgedUnder) {
		path := s.SubscriptionPath(name)
		for _, payload := range payloads(slices.Concat(s.Sandbox.Backlog(path), s.Sandbox.Acknowledged(path))) {
			accounted[payload] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(owed), func(payload string) bool { return accounted[payload] })
}

// audit lists the invariants that do not hold once all is finished.
func (s *site) audit(acknowledgedUnder ...string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	problems := slices.Clone(s.breaches)
	if lost := s.lost(s.owed, slices.Concat(sourceNames, acknowledgedUnder)); len(lost) > 0 {
		problems = append(problems, fmt.Sprintf("%d of %d messages are lost: %v", len(lost), len(s.owed), lost))
	}
	if !slices.EqualFunc(s.stranger, s.strangersObjects(), proto.Equal) {
		problems = append(problems, "a stranger's object or policy has changed")
	}
	return problems
}
