package alicloud

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/deadletter/terraform-provider-deadletter/internal/rocketmq"
)

const (
	topicNotFound = "Topic.NotFound"
	groupNotFound = "ConsumerGroup.NotFound"
)

// Instance is a client for the topics and groups of one instance.
type Instance struct {
	client *Client
	path   string
}

// Instance does no I/O.
func (c *Client) Instance(id string) Instance {
	return Instance{client: c, path: "/instances/" + url.PathEscape(id)}
}

func topicPath(name string) string { return "/topics/" + url.PathEscape(name) }
func groupPath(name string) string { return "/consumerGroups/" + url.PathEscape(name) }

// read returns a reply's data. A success without data is an error: it must not pass for an empty object.
func read[T any](ctx context.Context, i Instance, action, path string, query url.Values) (T, error) {
	data, err := readOptional[*T](ctx, i, action, path, query)
	if err == nil && data == nil {
		err = fmt.Errorf("rocketmq:%s: the reply has no data", action)
	}
	if err != nil {
		return *new(T), err
	}
	return *data, nil
}

func readOptional[T any](ctx context.Context, i Instance, action, path string, query url.Values) (T, error) {
	var reply struct{ Data T }
	err := i.client.call(ctx, request{action: action, method: http.MethodGet, path: i.path + path, query: query}, &reply)
	return reply.Data, err
}

func (i Instance) write(ctx context.Context, action, method, path string, body any) error {
	var reply struct{ Data scalar }
	r := request{write: true, action: action, method: method, path: i.path + path, body: body}
	err := i.client.call(ctx, r, &reply)
	if err == nil && reply.Data == "false" {
		return &Error{Permission: r.permission(), Status: http.StatusOK, Message: "the service answered false and gave no reason"}
	}
	return err
}

type page[T any] struct {
	List       []T
	TotalCount scalar
}

func list[T any](ctx context.Context, i Instance, action, path string) ([]T, error) {
	return everyPage(func(number string) ([]T, int, error) {
		p, err := read[page[T]](ctx, i, action, path, url.Values{"pageNumber": {number}, "pageSize": {strconv.Itoa(pageSize)}})
		return p.List, p.TotalCount.integer(), err
	})
}

// unless drops the error that has the code.
func unless(code string, err error) error {
	if hasCode(err, code) {
		return nil
	}
	return err
}

// Get reads the instance itself.
func (i Instance) Get(ctx context.Context) (rocketmq.Instance, error) {
	data, err := read[struct {
		Status        rocketmq.Status
		UserID        scalar
		SubSeriesCode string
		ProductInfo   struct{ MessageRetentionTime scalar }
	}](ctx, i, "GetInstance", "", nil)
	return rocketmq.Instance{
		Status: data.Status, Account: string(data.UserID), Serverless: strings.EqualFold(data.SubSeriesCode, "serverless"),
		Retention: time.Duration(data.ProductInfo.MessageRetentionTime.integer()) * time.Hour,
	}, err
}

type wireTopic struct {
	TopicName   string               `json:"topicName,omitempty"`
	Status      rocketmq.Status      `json:"status,omitempty"`
	MessageType rocketmq.MessageType `json:"messageType,omitempty"`
	Remark      string               `json:"remark,omitempty"`
	MaxSendTps  int64                `json:"maxSendTps,omitempty"`
}

func (w wireTopic) topic(name string) rocketmq.Topic {
	return rocketmq.Topic{Object: rocketmq.Object{Name: name, Status: w.Status, Remark: w.Remark, MaxTPS: w.MaxSendTps}, Type: w.MessageType}
}

// Topic reads a topic. It is absent only when the service says so by its code.
func (i Instance) Topic(ctx context.Context, name string) (topic rocketmq.Topic, exists bool, err error) {
	data, err := read[wireTopic](ctx, i, "GetTopic", topicPath(name), nil)
	return data.topic(name), err == nil, unless(topicNotFound, err)
}

// Topics lists the instance's topics by name.
func (i Instance) Topics(ctx context.Context) (map[string]rocketmq.Topic, error) {
	items, err := list[wireTopic](ctx, i, "ListTopics", "/topics")
	topics := make(map[string]rocketmq.Topic, len(items))
	for _, item := range items {
		topics[item.TopicName] = item.topic(item.TopicName)
	}
	return topics, err
}

// CreateTopic returns before the topic is running.
func (i Instance) CreateTopic(ctx context.Context, t rocketmq.Topic) error {
	return i.write(ctx, "CreateTopic", http.MethodPost, topicPath(t.Name), wireTopic{MessageType: t.Type, Remark: t.Remark})
}

// UpdateTopic sends everything that can change.
func (i Instance) UpdateTopic(ctx context.Context, t rocketmq.Object) error {
	return i.write(ctx, "UpdateTopic", http.MethodPatch, topicPath(t.Name), wireTopic{Remark: t.Remark, MaxSendTps: t.MaxTPS})
}

// DeleteTopic succeeds if the topic is already gone.
func (i Instance) DeleteTopic(ctx context.Context, name string) error {
	return unless(topicNotFound, i.write(ctx, "DeleteTopic", http.MethodDelete, topicPath(name), nil))
}

type wireGroup struct {
	ConsumerGroupID    string          `json:"consumerGroupId,omitempty"`
	Status             rocketmq.Status `json:"status,omitempty"`
	DeliveryOrderType  rocketmq.Order  `json:"deliveryOrderType"`
	Remark             string          `json:"remark,omitempty"`
	MaxReceiveTps      int64           `json:"maxReceiveTps,omitempty"`
	ConsumeRetryPolicy wirePolicy      `json:"consumeRetryPolicy"`
}

type wirePolicy struct {
	RetryPolicy            rocketmq.Schedule `json:"retryPolicy"`
	MaxRetryTimes          int               `json:"maxRetryTimes"`
	FixedIntervalRetryTime int               `json:"fixedIntervalRetryTime,omitempty"`
	DeadLetterTargetTopic  *string           `json:"deadLetterTargetTopic,omitempty"`
}

func (w wireGroup) group(name string) rocketmq.Group {
	p := w.ConsumeRetryPolicy
	group := rocketmq.Group{
		Object: rocketmq.Object{Name: name, Status: w.Status, Remark: w.Remark, MaxTPS: w.MaxReceiveTps},
		Policy: rocketmq.Policy{Order: w.DeliveryOrderType, Schedule: p.RetryPolicy, MaxRetries: p.MaxRetryTimes},
	}
	if p.RetryPolicy == rocketmq.Fixed {
		group.Policy.Interval = time.Duration(p.FixedIntervalRetryTime) * time.Second
	}
	if p.DeadLetterTargetTopic != nil {
		group.Policy.Target = *p.DeadLetterTargetTopic
	}
	return group
}

func groupToWire(g rocketmq.Group) wireGroup {
	w := wireGroup{
		DeliveryOrderType: g.Policy.Order, Remark: g.Remark, MaxReceiveTps: g.MaxTPS,
		ConsumeRetryPolicy: wirePolicy{
			RetryPolicy: g.Policy.Schedule, MaxRetryTimes: g.Policy.MaxRetries, FixedIntervalRetryTime: int(g.Policy.Interval / time.Second),
		},
	}
	if g.Policy.Target != "" {
		w.ConsumeRetryPolicy.DeadLetterTargetTopic = &g.Policy.Target
	}
	return w
}

// Group reads a consumer group. It is absent only when the service says so by its code.
func (i Instance) Group(ctx context.Context, name string) (group rocketmq.Group, exists bool, err error) {
	data, err := read[wireGroup](ctx, i, "GetConsumerGroup", groupPath(name), nil)
	return data.group(name), err == nil, unless(groupNotFound, err)
}

// Groups lists the instance's groups. The service leaves out their policies.
func (i Instance) Groups(ctx context.Context) ([]rocketmq.Group, error) {
	items, err := list[wireGroup](ctx, i, "ListConsumerGroups", "/consumerGroups")
	groups := make([]rocketmq.Group, len(items))
	for n, item := range items {
		groups[n] = item.group(item.ConsumerGroupID)
	}
	return groups, err
}

// CreateGroup returns before the group is running.
func (i Instance) CreateGroup(ctx context.Context, g rocketmq.Group) error {
	return i.write(ctx, "CreateConsumerGroup", http.MethodPost, groupPath(g.Name), groupToWire(g))
}

// UpdateGroup sends the whole group, as it is not documented whether an update merges. It omits an empty target.
func (i Instance) UpdateGroup(ctx context.Context, g rocketmq.Group) error {
	return i.write(ctx, "UpdateConsumerGroup", http.MethodPatch, groupPath(g.Name), groupToWire(g))
}

// BlankGroupTarget is UpdateGroup with the target sent as an empty string.
func (i Instance) BlankGroupTarget(ctx context.Context, g rocketmq.Group) error {
	w := groupToWire(g)
	w.ConsumeRetryPolicy.DeadLetterTargetTopic = new("")
	return i.write(ctx, "UpdateConsumerGroup", http.MethodPatch, groupPath(g.Name), w)
}

// DeleteGroup succeeds if the group is already gone.
func (i Instance) DeleteGroup(ctx context.Context, name string) error {
	return unless(groupNotFound, i.write(ctx, "DeleteConsumerGroup", http.MethodDelete, groupPath(name), nil))
}

// Subscription says that a consumer of a group has subscribed to a topic.
type Subscription struct {
	Group string `json:"consumerGroupId"`
	Topic string `json:"topicName"`
}

// GroupSubscriptions lists those of a group.
func (i Instance) GroupSubscriptions(ctx context.Context, group string) ([]Subscription, error) {
	found, err := readOptional[[]Subscription](ctx, i, "ListConsumerGroupSubscriptions", groupPath(group)+"/subscriptions", nil)
	return found, unless(groupNotFound, err)
}

// TopicSubscriptions lists those to a topic.
func (i Instance) TopicSubscriptions(ctx context.Context, topic string) ([]Subscription, error) {
	found, err := readOptional[[]Subscription](ctx, i, "ListTopicSubscriptions", topicPath(topic)+"/subscriptions", nil)
	return found, unless(topicNotFound, err)
}

// Lag counts the messages that a group has not acknowledged, whether waiting or in flight.
type Lag struct {
	Total   int
	ByTopic map[string]int // lacks a topic on which the service has no figure
	// Blank is set when the call succeeded and gave no figure at all, not even a zero.
	Blank bool
}

// Lag reads a group's lag on one topic, or on all if topic is empty.
func (i Instance) Lag(ctx context.Context, group, topic string) (Lag, error) {
	type counts struct{ ReadyCount, InflightCount int }
	query := url.Values{}
	if topic != "" {
		query.Set("topicName", topic)
	}
	data, err := readOptional[struct {
		TotalLag    *counts
		TopicLagMap map[string]counts
	}](ctx, i, "GetConsumerGroupLag", groupPath(group)+"/lag", query)
	lag := Lag{ByTopic: map[string]int{}, Blank: err == nil && data.TotalLag == nil && len(data.TopicLagMap) == 0}
	for name, c := range data.TopicLagMap {
		lag.ByTopic[name] = c.ReadyCount + c.InflightCount
		lag.Total += lag.ByTopic[name]
	}
	if total := data.TotalLag; total != nil {
		lag.Total = max(lag.Total, total.ReadyCount+total.InflightCount)
	}
	return lag, unless(topicNotFound, unless(groupNotFound, err))
}

// Stored counts the messages that a topic has kept from the last retention period, read or not. Bodies are not decoded.
func (i Instance) Stored(ctx context.Context, topic string, retention time.Duration) (int, error) {
	// Times carry no zone, so the range is a day wider at each end.
	const day = 24 * time.Hour
	now := time.Now().UTC()
	p, err := read[page[struct{}]](ctx, i, "ListMessages", topicPath(topic)+"/messages", url.Values{
		"startTime": {now.Add(-retention - day).Format(time.DateTime)}, "endTime": {now.Add(day).Format(time.DateTime)},
		"pageNumber": {"1"}, "pageSize": {"10"},
	})
	return max(p.TotalCount.integer(), len(p.List)), unless(topicNotFound, err)
}
