package provider

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// expansion turns a pipelineModel, be it a configuration, a plan or a state, into a Spec.
type expansion struct {
	arguments
	// provider is nil during validation, when projects stay as they are spelt.
	provider *configuration
	// prior has what an omitted or unknown name or manage_* argument stands for, once the pipeline exists.
	prior *pipeline.Spec
	spec  pipeline.Spec

	// home and homeNumber are the pipeline's project, once both are known.
	home, homeNumber string
	// lookupFailure is why a project's number could not be turned into its id.
	lookupFailure error
}

func expand(ctx context.Context, provider *configuration, m pipelineModel, prior *pipeline.Spec, diags *diag.Diagnostics) *expansion {
	x := &expansion{arguments: arguments{diags: diags}, provider: provider, prior: prior}
	x.spec = pipeline.Defaults(x.identity(ctx, m), pipeline.Ref{})
	x.ownership(m)
	x.names(ctx, m)
	x.subscription(ctx, m)
	x.chain(ctx, m)
	x.additions(ctx, m)
	return x
}

func (x *expansion) duration(name string, v types.String, into *time.Duration) {
	parsed(&x.arguments, name, v, into, x.parseDuration)
}

// shortDuration is for an argument that takes ten minutes at most.
func (x *expansion) shortDuration(name string, v types.String, into *time.Duration) {
	parsed(&x.arguments, name, v, into, pipeline.ParseShortDuration)
}

// unambiguous leaves "12M" for validation to refuse, which every configuration goes through. In a state it stands for
// the minutes that were applied.
func (x *expansion) unambiguous(text string) string {
	if validating := x.provider == nil; validating {
		return text
	}
	return strings.ToLower(text)
}

func (x *expansion) parseDuration(text string) (time.Duration, error) {
	return pipeline.ParseDuration(x.unambiguous(text))
}

func (x *expansion) parseTTL(text string) (time.Duration, error) {
	return pipeline.ParseTTL(x.unambiguous(text))
}

// optionalDuration is for an argument whose zero means "not set", and so is not a value that it can be given.
func (x *expansion) optionalDuration(name string, v types.String, into *time.Duration) {
	parsedIfSet(&x.arguments, name, v, into, func(text string) (time.Duration, error) {
		d, err := x.parseDuration(text)
		if err == nil && d == 0 {
			err = errors.New("it cannot be zero: give a longer duration, or leave the argument out")
		}
		return d, err
	})
}

func (x *expansion) subscription(ctx context.Context, m pipelineModel) {
	s := &x.spec
	number(&x.arguments, "max_delivery_attempts", m.MaxAttempts, &s.MaxAttempts)
	x.shortDuration("minimum_backoff", m.MinimumBackoff, &s.Retry.Minimum)
	x.shortDuration("maximum_backoff", m.MaximumBackoff, &s.Retry.Maximum)
	if !s.Manage.Subscription {
		return
	}
	x.duration("message_retention_duration", m.Retention, &s.Retention)
	parsed(&x.arguments, "expiration_ttl", m.TTL, &s.TTL, x.parseTTL)
	x.flag("retain_acked_messages", m.RetainAcked, &s.RetainAcked)
	x.flag("enable_exactly_once_delivery", m.ExactlyOnce, &s.ExactlyOnce)
	x.flag("enable_message_ordering", m.Ordering, &s.Ordering)
	x.flag("isolate_replays", m.IsolateReplays, &s.IsolateReplays)
	x.text("filter", m.Filter, &s.Filter)
	s.Filter = strings.TrimSpace(strings.ReplaceAll(s.Filter, "\r\n", "\n"))
	if x.prior != nil && pipeline.SameFilter(x.prior.Filter, s.Filter) {
		s.Filter = x.prior.Filter
	}
	s.Delivery = pipeline.Delivery{Push: x.push(ctx, "push_config", m.Push), BigQuery: x.bigQuery(ctx, m.BigQuery), Storage: x.storage(ctx, m.Storage)}
	s.AckDeadline = s.DefaultAckDeadline()
	number(&x.arguments, "ack_deadline_seconds", m.AckDeadline, &s.AckDeadline)
	if m.AckDeadline.IsNull() && x.unsure("enable_exactly_once_delivery", "cloud_storage_config.max_duration") {
		x.unknown = append(x.unknown, "ack_deadline_seconds")
	}
}

func (x *expansion) chain(ctx context.Context, m pipelineModel) {
	s := &x.spec
	if s.Manage.DeadLetterSubscription {
		x.duration("dead_letter_message_retention_duration", m.DeadLetterRetention, &s.DeadLetterRetention)
		number(&x.arguments, "dead_letter_ack_deadline_seconds", m.DeadLetterAckDeadline, &s.DeadLetterAckDeadline)
		s.DeadLetterPush = x.push(ctx, "dead_letter_push_config", m.DeadLetterPush)
	}

	x.collection("labels", m.Labels)
	s.Labels = mapOf(m.EffectiveLabels)
	if m.EffectiveLabels.IsNull() {
		if x.provider != nil {
			maps.Copy(s.Labels, x.provider.defaultLabels)
		}
		maps.Copy(s.Labels, mapOf(m.Labels))
	}

	topic := &s.TopicSettings
	if s.Manage.Topic || s.Manage.DeadLetterTopic {
		x.text("kms_key_name", m.KMSKey, &topic.KMSKey)
		topic.KMSKey = strings.TrimSpace(topic.KMSKey)
		if x.collection("allowed_persistence_regions", m.Regions) {
			topic.Regions = []string{}
			for _, region := range stringsOf(m.Regions.Elements()) {
				topic.Regions = append(topic.Regions, strings.ToLower(strings.TrimSpace(region)))
			}
			slices.Sort(topic.Regions)
			topic.Regions = slices.Compact(topic.Regions)
		}
	}
	if !s.Manage.Topic {
		return
	}
	x.optionalDuration("topic_message_retention_duration", m.TopicRetention, &topic.Retention)
	if b, ok := block[schemaModel](ctx, &x.arguments, "schema_settings", m.Schema); ok {
		const name = "schema_settings.schema"
		parsed(&x.arguments, name, b.Schema, &topic.Schema.Name, x.ref(ctx, name, pipeline.KindSchema, s.Subscription.Project))
		x.text("schema_settings.encoding", b.Encoding, &topic.Schema.Encoding)
		topic.Schema.Encoding = strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(topic.Schema.Encoding)), "ENCODING_UNSPECIFIED")
		x.text("schema_settings.first_revision_id", b.FirstRevision, &topic.Schema.FirstRevision)
		x.text("schema_settings.last_revision_id", b.LastRevision, &topic.Schema.LastRevision)
	}
}

// additions reads the alert and the archive.
func (x *expansion) additions(ctx context.Context, m pipelineModel) {
	s := &x.spec
	if b, ok := block[alertModel](ctx, &x.arguments, "alert", m.Alert); ok {
		s.Alert = &pipeline.Alert{}
		const name = "alert.notification_channels"
		if x.collection(name, b.Channels) {
			for _, text := range stringsOf(b.Channels.Elements()) {
				var channel pipeline.Ref
				parsed(&x.arguments, name, types.StringValue(text), &channel, x.ref(ctx, name, pipeline.KindChannel, s.Subscription.Project))
				s.Alert.Channels = append(s.Alert.Channels, channel)
			}
			slices.SortFunc(s.Alert.Channels, pipeline.CompareRefs)
			s.Alert.Channels = slices.Compact(s.Alert.Channels)
		}
		number(&x.arguments, "alert.dead_letter_threshold", b.DeadLetters, &s.Alert.DeadLetters)
		x.optionalDuration("alert.oldest_dead_letter_age", b.OldestDeadLetter, &s.Alert.OldestDeadLetter)
		x.optionalDuration("alert.stuck_after", b.StuckAfter, &s.Alert.StuckAfter)
	}
	if b, ok := block[archiveModel](ctx, &x.arguments, "archive", m.Archive); ok {
		var table, bucket pipeline.Ref
		parsedIfSet(&x.arguments, "archive.bigquery_table", b.Table, &table, x.table(ctx, "archive.bigquery_table"))
		parsedIfSet(&x.arguments, "archive.bucket", b.Bucket, &bucket, pipeline.ParseBucket)
		if table.IsZero() == bucket.IsZero() && !x.unsure("archive.bigquery_table", "archive.bucket") {
			x.invalid("archive", "An archive has one destination. Give either bigquery_table or bucket.")
		}
		s.Archive = cmp.Or(table, bucket)
	}
}
