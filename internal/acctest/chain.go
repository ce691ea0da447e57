package acctest

import "cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

// Chain names the four objects of a dead-letter setup.
type Chain struct {
	Topic, Subscription, DeadLetterTopic, DeadLetterSubscription string
}

// DefaultChain returns the names that a pipeline gives its parts when told only these two.
func DefaultChain(name, topic string) Chain {
	return Chain{Topic: topic, Subscription: name, DeadLetterTopic: name + "-dlq", DeadLetterSubscription: name + "-dlq-sub"}
}

// BuildChain makes a healthy setup by hand: both grants, and a dead-letter
// subscription that never expires. Parts that exist already are shared.
func (w *World) BuildChain(c Chain) {
	w.t.Helper()
	for _, topic := range []string{c.Topic, c.DeadLetterTopic} {
		if w.Topic(topic) == nil {
			w.CreateTopic(topic)
		}
	}
	if w.Subscription(c.DeadLetterSubscription) == nil {
		w.CreateSubscription(&pubsubpb.Subscription{
			Name:             c.DeadLetterSubscription,
			Topic:            c.DeadLetterTopic,
			ExpirationPolicy: &pubsubpb.ExpirationPolicy{},
		})
	}
	w.CreateSubscription(&pubsubpb.Subscription{
		Name:             c.Subscription,
		Topic:            c.Topic,
		DeadLetterPolicy: &pubsubpb.DeadLetterPolicy{DeadLetterTopic: c.DeadLetterTopic},
	})
	agent := w.Agent()
	w.Grant(w.TopicPath(c.DeadLetterTopic), Publisher, agent)
	w.Grant(w.SubscriptionPath(c.Subscription), Subscriber, agent)
}
