package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// projectID names a project by its id.
func (x *expansion) projectID(ctx context.Context, argument, project string) (string, error) {
	if x.provider == nil || x.provider.connectionUnknown {
		if pipeline.IsProjectNumber(project) {
			x.unknown = append(x.unknown, argument)
		}
		return project, nil
	}
	return x.provider.client.ProjectID(ctx, project)
}

// ref returns a parser of names, in which an id alone is in the given project.
func (x *expansion) ref(ctx context.Context, argument string, kind pipeline.Kind, project string) func(string) (pipeline.Ref, error) {
	return func(text string) (ref pipeline.Ref, err error) {
		if ref, err = pipeline.ParseRef(kind, text, project); err == nil {
			ref.Project, err = x.projectID(ctx, argument, ref.Project)
		}
		return ref, err
	}
}

// identity names the subscription. On an existing pipeline, what is not known yet is taken to be unchanged.
func (x *expansion) identity(ctx context.Context, m pipelineModel) pipeline.Ref {
	if id := pipeline.SplitPath(m.ID.ValueString()); !id.IsZero() {
		return id
	}
	var project, fallback string
	name := pipeline.Ref{Kind: pipeline.KindSubscription, ID: "unknown"}
	if x.prior != nil {
		name.ID, fallback = x.prior.Subscription.ID, x.prior.Subscription.Project
	}
	toID := func(text string) (project string, err error) {
		if project, err = pipeline.ParseProject(text); err != nil {
			return "", err
		}
		return x.projectID(ctx, "project", project)
	}
	parsedIfSet(&x.arguments, "project", m.Project, &project, toID)
	if x.provider != nil {
		x.provider.client.KnowProject(cmp.Or(project, x.provider.client.Project()), strings.TrimSpace(m.ProjectNumber.ValueString()))
	}
	parsed(&x.arguments, "name", m.Name, &name, x.ref(ctx, "name", pipeline.KindSubscription, project))
	switch {
	case project != "" && name.Project != "" && name.Project != project && !x.unsure("name", "project"):
		x.invalid("name", fmt.Sprintf("The path is in project %s, and project says %s. Remove one of the two.", name.Project, project))
	case project != "" || name.Project != "":
	case x.provider == nil || x.provider.projectUnknown || x.unsure("name", "project"):
		x.unknown = append(x.unknown, "project") // an unknown name may turn out to be a path
	case x.provider.client.Project() != "":
		parsed(&x.arguments, "project", types.StringValue(x.provider.client.Project()), &project, toID)
	case fallback == "":
		x.invalid("project", "No project is set. Set project here or in the provider block, or export GOOGLE_PROJECT.")
	}
	name.Project = cmp.Or(name.Project, project, fallback)
	return name
}

func (x *expansion) ownership(m pipelineModel) {
	manage := &x.spec.Manage
	if x.prior != nil {
		*manage, x.spec.ProjectNumber = x.prior.Manage, x.prior.ProjectNumber
	}
	// An unknown flag reads as true, so that the part's arguments are checked.
	flag := func(name string, v types.Bool, into *bool, follows string, leader bool) {
		if x.prior == nil && follows != "" {
			if *into = leader; v.IsNull() && x.unsure(follows) {
				x.unknown = append(x.unknown, name)
			}
		}
		x.flag(name, v, into)
		*into = *into || x.unsure(name)
	}
	flag("manage_subscription", m.ManageSubscription, &manage.Subscription, "", false)
	flag("manage_topic", m.ManageTopic, &manage.Topic, "manage_subscription", manage.Subscription)
	flag("manage_dead_letter_topic", m.ManageDeadLetterTopic, &manage.DeadLetterTopic, "", false)
	flag("manage_dead_letter_subscription", m.ManageDeadLetterSubscription, &manage.DeadLetterSubscription, "manage_dead_letter_topic", manage.DeadLetterTopic)
	flag("manage_iam", m.ManageIAM, &manage.IAM, "", false)
	// An imported orphan's topic is managed if it turns out to be missing or ours.
	if x.prior != nil && x.prior.Topic.IsZero() && manage.Subscription && m.ManageTopic.IsNull() {
		manage.Topic, x.unknown = true, append(x.unknown, "manage_topic")
	}
	x.flag("allow_subscription_recreate", m.AllowRecreate, &x.spec.AllowRecreate)
	x.flag("force_destroy", m.ForceDestroy, &x.spec.ForceDestroy)
	parsedIfSet(&x.arguments, "project_number", m.ProjectNumber, &x.spec.ProjectNumber, func(text string) (string, error) {
		if text = strings.TrimSpace(text); !pipeline.IsProjectNumber(text) {
			return "", fmt.Errorf("%q is not a project's number, which is all digits", text)
		}
		return text, nil
	})
}

func (x *expansion) names(ctx context.Context, m pipelineModel) {
	s := &x.spec
	// A plan or a state has each part's path. An argument alone is read, and a default rests on other arguments.
	name := func(argument string, kind pipeline.Kind, v, path types.String, into *pipeline.Ref, restsOn ...string) {
		if ref := pipeline.SplitPath(path.ValueString()); !ref.IsZero() {
			*into = ref
			return
		}
		if v.IsNull() && (x.provider == nil || x.unsure(restsOn...)) {
			x.unknown = append(x.unknown, argument)
		}
		parsed(&x.arguments, argument, v, into, x.ref(ctx, argument, kind, s.Subscription.Project))
	}
	if x.prior == nil {
		name("topic", pipeline.KindTopic, m.Topic, m.TopicID, &s.Topic)
		name("dead_letter_topic", pipeline.KindTopic, m.DeadLetterTopic, m.DeadLetterTopicID, &s.DeadLetterTopic, "name")
	} else {
		s.Topic, s.DeadLetterTopic = x.prior.Topic, x.prior.DeadLetterTopic
		name("topic", pipeline.KindTopic, m.Topic, m.TopicID, &s.Topic)
		name("dead_letter_topic", pipeline.KindTopic, m.DeadLetterTopic, m.DeadLetterTopicID, &s.DeadLetterTopic)
	}
	s.Manage.Topic = s.Manage.Topic && (!s.Topic.IsZero() || x.unsure("topic"))

	// The name stays, unless it is a reference, which cannot follow the pipeline to another dead-letter topic.
	s.DeadLetterSubscription = pipeline.DefaultDeadLetterSubscription(s.Subscription, s.DeadLetterTopic)
	restsOn := []string{"dead_letter_topic"}
	if was := x.prior; was != nil && was.Manage.DeadLetterSubscription && s.Manage.DeadLetterSubscription {
		s.DeadLetterSubscription, restsOn = was.DeadLetterSubscription, nil
	} else if was != nil && was.DeadLetterTopic == s.DeadLetterTopic {
		s.DeadLetterSubscription = was.DeadLetterSubscription
	}
	name("dead_letter_subscription", pipeline.KindSubscription, m.DeadLetterSubscription, m.DeadLetterSubscriptionID, &s.DeadLetterSubscription, restsOn...)
}

func (x *expansion) duration(name string, v types.String, into *time.Duration) {
	parsed(&x.arguments, name, v, into, pipeline.ParseDuration)
}

// optionalDuration is for an argument whose zero means "not set", and so is not a value that it can be given.
func (x *expansion) optionalDuration(name string, v types.String, into *time.Duration) {
	parsedIfSet(&x.arguments, name, v, into, func(text string) (time.Duration, error) {
		d, err := pipeline.ParseDuration(text)
		if err == nil && d == 0 {
			err = errors.New("it cannot be zero: give a longer duration, or leave the argument out")
		}
		return d, err
	})
}

func (x *expansion) subscription(ctx context.Context, m pipelineModel) {
	s := &x.spec
	number(&x.arguments, "max_delivery_attempts", m.MaxAttempts, &s.MaxAttempts)
	x.duration("minimum_backoff", m.MinimumBackoff, &s.Retry.Minimum)
	x.duration("maximum_backoff", m.MaximumBackoff, &s.Retry.Maximum)
	if !s.Manage.Subscription {
		return
	}
	x.duration("message_retention_duration", m.Retention, &s.Retention)
	parsed(&x.arguments, "expiration_ttl", m.TTL, &s.TTL, pipeline.ParseTTL)
	x.flag("retain_acked_messages", m.RetainAcked, &s.RetainAcked)
	x.flag("enable_exactly_once_delivery", m.ExactlyOnce, &s.ExactlyOnce)
	x.flag("enable_message_ordering", m.Ordering, &s.Ordering)
	x.flag("isolate_replays", m.IsolateReplays, &s.IsolateReplays)
	x.text("filter", m.Filter, &s.Filter)
	s.Filter = strings.TrimSpace(s.Filter)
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

func (x *expansion) table(ctx context.Context, argument string) func(string) (pipeline.Ref, error) {
	return func(text string) (ref pipeline.Ref, err error) {
		if ref, err = pipeline.ParseTable(text); err == nil {
			ref.Project, err = x.projectID(ctx, argument, ref.Project)
		}
		return ref, err
	}
}

func (x *expansion) push(ctx context.Context, name string, list types.List) *pipeline.Push {
	b, ok := block[pushModel](ctx, &x.arguments, name, list)
	if !ok {
		return nil
	}
	push := &pipeline.Push{Attributes: mapOf(b.Attributes)}
	x.text(name+".push_endpoint", b.Endpoint, &push.Endpoint)
	push.Endpoint = strings.TrimSpace(push.Endpoint)
	if scheme, rest, ok := strings.Cut(push.Endpoint, "://"); ok {
		push.Endpoint = strings.ToLower(scheme) + "://" + rest // Pub/Sub takes a lower-case scheme only
	}
	if oidc, ok := block[oidcModel](ctx, &x.arguments, name+".oidc_token", b.OIDC); ok {
		parsed(&x.arguments, name+".oidc_token.service_account_email", oidc.ServiceAccount, &push.ServiceAccount, pipeline.ParseEmail)
		push.Audience = oidc.Audience.ValueString()
	}
	if unwrapped, ok := block[noWrapperModel](ctx, &x.arguments, name+".no_wrapper", b.NoWrapper); ok {
		push.Unwrapped, push.WriteMetadata = true, unwrapped.WriteMetadata.ValueBool()
	}
	return push
}

func (x *expansion) bigQuery(ctx context.Context, list types.List) *pipeline.BigQuery {
	b, ok := block[bigQueryModel](ctx, &x.arguments, "bigquery_config", list)
	if !ok {
		return nil
	}
	bq := &pipeline.BigQuery{
		UseTopicSchema: b.UseTopicSchema.ValueBool(), UseTableSchema: b.UseTableSchema.ValueBool(),
		WriteMetadata: b.WriteMetadata.ValueBool(), DropUnknownFields: b.DropUnknownFields.ValueBool(),
	}
	parsed(&x.arguments, "bigquery_config.table", b.Table, &bq.Table, x.table(ctx, "bigquery_config.table"))
	parsedIfSet(&x.arguments, "bigquery_config.service_account_email", b.ServiceAccount, &bq.ServiceAccount, pipeline.ParseEmail)
	return bq
}

func (x *expansion) storage(ctx context.Context, list types.List) *pipeline.Storage {
	const name = "cloud_storage_config"
	b, ok := block[storageModel](ctx, &x.arguments, name, list)
	if !ok {
		return nil
	}
	files := &pipeline.Storage{
		Prefix: b.Prefix.ValueString(), Suffix: b.Suffix.ValueString(), DatetimeFormat: b.DatetimeFormat.ValueString(),
		MaxDuration: pipeline.DefaultFileDuration, MaxBytes: b.MaxBytes.ValueInt64(), MaxMessages: b.MaxMessages.ValueInt64(),
	}
	parsed(&x.arguments, name+".bucket", b.Bucket, &files.Bucket, pipeline.ParseBucket)
	x.duration(name+".max_duration", b.MaxDuration, &files.MaxDuration)
	parsedIfSet(&x.arguments, name+".service_account_email", b.ServiceAccount, &files.ServiceAccount, pipeline.ParseEmail)
	if avro, ok := block[avroModel](ctx, &x.arguments, name+".avro_config", b.Avro); ok {
		files.Avro, files.WriteMetadata, files.UseTopicSchema = true, avro.WriteMetadata.ValueBool(), avro.UseTopicSchema.ValueBool()
		if len(b.Text.Elements()) > 0 {
			x.invalid(name+".text_config", "Files have one format. Remove text_config or avro_config.")
		}
	}
	return files
}
