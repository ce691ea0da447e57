package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// handover is what the plan of an existing pipeline tells the two halves of a replacement, should there be one:
// Delete sees no configuration, and the plan of the new pipeline sees no state.
type handover struct {
	ForceDestroy bool     `json:"force_destroy"`
	KeepTopic    bool     `json:"keep_topic"`
	Managed      []string `json:"managed"`
}

const handoverKey privateKey[handover] = "handover"

// ModifyPlan builds the whole plan from the configuration and the state. It runs again at apply, with every value known.
func (r *pipelineResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	if req.Config.Raw.IsNull() { // a destroy
		handoverKey.set(ctx, resp.Private, nil, diags)
		return
	}
	config := decode[pipelineModel](ctx, req.Config.Get, diags)
	if diags.HasError() || r.configuration == nil {
		return
	}
	// ignore_changes can put the state's computed values here.
	config.ID, config.TopicID, config.DeadLetterTopicID, config.DeadLetterSubscriptionID = types.String{}, types.String{}, types.String{}, types.String{}
	config.ServiceAgent, config.Generation, config.Drift = types.String{}, types.Int64{}, types.ListNull(types.StringType)
	config.RetryWindow, config.EffectiveLabels = types.ObjectNull(retryWindowTypes()), types.MapNull(types.StringType)

	var plan pipelineModel
	if req.State.Raw.IsNull() {
		x := expand(ctx, r.configuration, config, nil, diags)
		plan = x.plan(config, nil)
		if from := handoverKey.get(ctx, req.Private, diags); from != nil && !diags.HasError() {
			r.checkSuccessor(ctx, x, *from)
		}
	} else {
		state := decode[pipelineModel](ctx, req.State.Get, diags)
		if diags.HasError() {
			return
		}
		plan = r.planChange(ctx, config, state, resp)
	}
	if !diags.HasError() {
		setPlan(ctx, req.Config, plan, diags)
	}
}

// plan checks the expanded configuration and fills in its defaults and computed values.
func (x *expansion) plan(config pipelineModel, state *pipelineModel) pipelineModel {
	x.validate(x.provider.client.Emulated() || x.provider.connectionUnknown)
	refuseIdleArguments(x.spec.Manage, config, state, x.diags)
	x.caution(pipeline.Change{Prior: x.prior, Want: x.spec}.Cautions())

	full := flatten(x.spec)
	text, number, flag := types.StringUnknown(), types.Int64Unknown(), types.BoolUnknown()
	if x.prior == nil {
		unknownIf(x.unsure("project"), text, &full.Project, &full.TopicID, &full.DeadLetterTopicID, &full.DeadLetterSubscriptionID)
		unknownIf(x.unsure("name", "project"), text, &full.ID)
		unknownIf(x.spec.ProjectNumber == "", text, &full.ProjectNumber, &full.ServiceAgent)
		unknownIf(x.spec.Topic.IsZero(), text, &full.Topic, &full.TopicID)
		full.ManageTopic = types.BoolValue(x.spec.Manage.Topic)
	}
	unknownIf(x.unsure("project_number"), text, &full.ServiceAgent)
	unknownIf(x.unsure("topic"), text, &full.TopicID)
	unknownIf(x.unsure("dead_letter_topic"), text, &full.DeadLetterTopic, &full.DeadLetterTopicID)
	unknownIf(x.unsure("dead_letter_subscription") || x.prior != nil && x.unsure("manage_dead_letter_subscription") && config.DeadLetterSubscription.IsNull(),
		text, &full.DeadLetterSubscription, &full.DeadLetterSubscriptionID)
	unknownIf(x.unsure("manage_topic"), flag, &full.ManageTopic)
	unknownIf(x.unsure("manage_dead_letter_subscription"), flag, &full.ManageDeadLetterSubscription)
	unknownIf(x.unsure("manage_dead_letter_subscription"), text, &full.DeadLetterRetention)
	unknownIf(x.unsure("manage_dead_letter_subscription"), number, &full.DeadLetterAckDeadline)
	unknownIf(x.unsure("manage_subscription"), text, &full.Retention, &full.TTL)
	unknownIf(x.unsure("manage_subscription"), flag, &full.RetainAcked, &full.ExactlyOnce, &full.Ordering, &full.IsolateReplays)
	unknownIf(x.unsure("manage_subscription", "ack_deadline_seconds"), number, &full.AckDeadline)
	unknownIf(x.unsure("max_delivery_attempts", "minimum_backoff", "maximum_backoff"), types.ObjectUnknown(retryWindowTypes()), &full.RetryWindow)
	unknownIf(x.unsure("labels") || x.provider.labelsUnknown, types.MapUnknown(types.StringType), &full.EffectiveLabels)
	return withDefaults(config, full)
}

func unknownIf[V any](condition bool, unknown V, values ...*V) {
	for _, value := range values {
		if condition {
			*value = unknown
		}
	}
}

// planChange plans an existing pipeline: no change, an update in place, or a replacement under another name.
func (r *pipelineResource) planChange(ctx context.Context, config, state pipelineModel, resp *resource.ModifyPlanResponse) pipelineModel {
	diags := &resp.Diagnostics
	prior, ok := r.stateSpec(ctx, state, diags)
	if !ok {
		return config
	}
	x := expand(ctx, r.configuration, config, &prior, diags)
	if diags.HasError() {
		return config
	}
	renamed := x.spec.Subscription != prior.Subscription
	from := handover{ForceDestroy: x.spec.ForceDestroy, KeepTopic: renamed}
	for _, part := range prior.Parts() {
		from.Managed = append(from.Managed, part.String())
	}
	handoverKey.set(ctx, resp.Private, &from, diags)
	if renamed {
		r.announceReplacement(prior.Subscription, x.spec.Subscription, resp)
		successor := expand(ctx, r.configuration, config, nil, diags)
		plan := successor.plan(config, nil)
		if !diags.HasError() {
			r.cautionSuccessor(ctx, successor)
		}
		return plan
	}
	if x.unsure("name") || config.Project.IsUnknown() {
		diags.AddAttributeWarning(path.Root("name"), "The name of "+prior.Subscription.ID+" is not known until apply",
			"The plan takes name and project to be unchanged. If they turn out otherwise, the apply stops before it touches this pipeline.")
	}

	change := pipeline.Change{Prior: &prior, Want: x.spec, Drift: stringsOf(state.Drift.Elements())}
	proposed := config.DeadLetterSubscription.IsNull() && proposedReaderKey.get(ctx, resp.Private, diags) != nil
	if proposed && change.Want.DeadLetterTopic != prior.DeadLetterTopic {
		x.spec.DeadLetterSubscription = pipeline.DefaultDeadLetterSubscription(x.spec.Subscription, x.spec.DeadLetterTopic)
		change.Want = x.spec
	}
	plan := x.plan(config, &state)
	if proposed {
		unknownIf(x.unsure("dead_letter_topic"), types.StringUnknown(), &plan.DeadLetterSubscription, &plan.DeadLetterSubscriptionID)
	}
	if !diags.HasError() {
		r.checkOwnership(ctx, x, change)
	}
	generation := x.generation(change, max(state.Generation.ValueInt64(), 1))
	plan = keepSpelling(plan, state, flatten(x.spec), flatten(prior))
	plan.Generation, plan.Drift, plan.Labels, plan.Timeouts = generation, stringList(nil), config.Labels, config.Timeouts
	return plan
}
