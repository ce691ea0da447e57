package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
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

const blocksDestroy = "This error also stops `destroy` and `-replace`. For those, take the change out again, or use `destroy -refresh=false`."

// ModifyPlan builds the whole plan from the configuration and the state. It runs again at apply, with every value known.
func (r *pipelineResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	if req.Plan.Raw.IsNull() {
		handoverKey.set(ctx, resp.Private, nil, diags)
		return
	}
	var config pipelineModel
	if diags.Append(req.Config.Get(ctx, &config)...); diags.HasError() || r.configuration == nil {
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
		var state pipelineModel
		if diags.Append(req.State.Get(ctx, &state)...); diags.HasError() {
			return
		}
		plan = r.planChange(ctx, config, state, resp)
	}
	if !diags.HasError() {
		diags.Append(resp.Plan.Set(ctx, plan)...)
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

func (x *expansion) caution(cautions []pipeline.Problem) {
	for _, c := range x.sure(cautions) {
		x.diags.AddAttributeWarning(argumentPath(c.Arguments[0]), "Check "+c.Arguments[0]+" of "+x.spec.Subscription.ID, c.Detail)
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
	renamed := x.spec.Subscription != prior.Subscription && !x.unsure("name", "project")
	from := handover{ForceDestroy: x.spec.ForceDestroy, KeepTopic: renamed}
	for _, part := range prior.Parts() {
		from.Managed = append(from.Managed, part.String())
	}
	handoverKey.set(ctx, resp.Private, &from, diags)
	if renamed {
		r.announceReplacement(prior.Subscription, x.spec.Subscription, resp)
		return expand(ctx, r.configuration, config, nil, diags).plan(config, nil)
	}
	if x.unsure("name") || config.Project.IsUnknown() {
		diags.AddAttributeWarning(path.Root("name"), "The name of "+prior.Subscription.ID+" is not known until apply",
			"The plan takes name and project to be unchanged. If they turn out otherwise, the apply stops before it touches this pipeline.")
	}

	change := pipeline.Change{Prior: &prior, Want: x.spec, Drift: stringsOf(state.Drift.Elements())}
	if change.Want.DeadLetterTopic != prior.DeadLetterTopic && config.DeadLetterSubscription.IsNull() && change.Drift.Has(finding.DeadLetterSubscriptionMissing) {
		// An import has named a subscription that never existed after a topic that the user does not want.
		x.spec.DeadLetterSubscription = pipeline.DefaultDeadLetterSubscription(x.spec.Subscription, x.spec.DeadLetterTopic)
		change.Want = x.spec
	}
	plan := x.plan(config, &state)
	if change.Drift.Has(finding.DeadLetterSubscriptionMissing) && config.DeadLetterSubscription.IsNull() {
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

func (r *pipelineResource) announceReplacement(was, is pipeline.Ref, resp *resource.ModifyPlanResponse) {
	if _, planning := r.refreshed.Load(was); !planning {
		// Terraform would call a replacement that first shows at apply a bug in the provider.
		resp.Diagnostics.AddAttributeError(path.Root("name"), "Cannot replace "+was.ID+" without a fresh plan", fmt.Sprintf(
			"The pipeline's subscription changes from %s to %s, which replaces the pipeline. Either the name was not known when the plan was made, "+
				"or the plan had -refresh=false. Nothing of this pipeline was changed. Plan again, with refresh.", was, is))
		return
	}
	resp.RequiresReplace = path.Paths{path.Root("name"), path.Root("project")}
	resp.Diagnostics.AddAttributeWarning(path.Root("name"), "A new name replaces "+was.ID, fmt.Sprintf(
		"%s is deleted, if it is empty, and %s starts empty. What is published between the two reaches neither. "+
			"To avoid that gap, add the new pipeline beside the old one, move the consumers, and then remove the old one.", was, is))
}

// generation refuses a rebuild that has no consent, and counts one that has.
func (x *expansion) generation(change pipeline.Change, was int64) types.Int64 {
	name := x.spec.Subscription.ID
	changed := slices.DeleteFunc(change.NeedsConsent(), func(argument string) bool { return x.unsure(argument) })
	undecided := slices.DeleteFunc([]string{"topic", "filter", "enable_message_ordering", "isolate_replays", "manage_subscription"},
		func(argument string) bool { return !x.unsure(argument) || !x.spec.Manage.Subscription })
	allowed := x.spec.AllowRecreate || x.unsure("allow_subscription_recreate")
	kept := "It keeps its name, its IAM members and every waiting message that passes the new filter; some may be delivered twice."
	if slices.Contains(changed, "topic") {
		kept = "It keeps its name and its IAM members. Messages cannot follow it to another topic, so the apply stops while any wait."
	}
	switch {
	case len(changed) > 0 && !allowed:
		x.diags.AddAttributeError(path.Root(changed[0]), "Changing "+strings.Join(changed, " and ")+" rebuilds "+name, fmt.Sprintf(
			"Pub/Sub cannot change this in place, so the subscription has to be deleted and made anew. %s To go ahead, add this line:\n\n"+
				"  allow_subscription_recreate = true\n\n%s", kept, blocksDestroy))
	case len(changed) > 0:
		x.diags.AddAttributeWarning(path.Root(changed[0]), name+" will be rebuilt", "The subscription is deleted and made anew. "+kept)
	case len(undecided) > 0:
		x.diags.AddAttributeWarning(path.Root(undecided[0]), undecided[0]+" of "+name+" is not known until apply",
			"If it turns out to have changed, the subscription has to be rebuilt. The apply does so with allow_subscription_recreate = true, and otherwise stops.")
	}
	switch {
	case len(changed) == 0 && len(undecided) > 0:
		return types.Int64Unknown()
	case change.NewGeneration():
		return types.Int64Value(was + 1)
	}
	return types.Int64Value(was)
}

// checkOwnership refuses at plan time what an update would refuse to take over.
func (r *pipelineResource) checkOwnership(ctx context.Context, x *expansion, change pipeline.Change) {
	if x.spec.Manage.Subscription && !change.Prior.Manage.Subscription && !x.unsure("manage_subscription") {
		x.diags.AddAttributeError(path.Root("manage_subscription"), "Cannot take over "+x.spec.Subscription.ID+" in place",
			"The state has none of the subscription's settings, so the plan could not show what would happen to them. "+
				"Remove this resource from the state (`terraform state rm`) and import it:\n\n"+pipeline.ImportBlock(x.spec.Subscription)+"\n\n"+blocksDestroy)
		return
	}
	if !change.Claims() {
		return
	}
	if o, ok := r.observeForPlan(ctx, x); ok {
		refuseClaims(x.diags, change, o)
		x.caution(change.ClaimCautions(o))
	}
}

// checkSuccessor refuses a replacement whose create would be refused, while the old pipeline still stands.
func (r *pipelineResource) checkSuccessor(ctx context.Context, x *expansion, from handover) {
	if o, ok := r.observeForPlan(ctx, x); ok {
		fresh := x.spec.Restrict(func(part pipeline.Ref) bool { return !slices.Contains(from.Managed, part.String()) })
		refuseClaims(x.diags, pipeline.Change{Want: fresh}, o)
	}
}

// observeForPlan reads the parts, unless it is not known yet which they are. The apply checks again in any case.
func (r *pipelineResource) observeForPlan(ctx context.Context, x *expansion) (pipeline.Observed, bool) {
	if r.connectionUnknown || x.unsure("name", "project", "topic", "dead_letter_topic", "dead_letter_subscription",
		"manage_subscription", "manage_topic", "manage_dead_letter_topic", "manage_dead_letter_subscription") {
		return pipeline.Observed{}, false
	}
	o, err := r.engine.Observe(ctx, x.spec)
	if err != nil {
		addFailure(ctx, x.diags, "plan", x.spec.Subscription.ID, err)
	}
	return o, err == nil
}

func refuseClaims(diags *diag.Diagnostics, change pipeline.Change, o pipeline.Observed) {
	if err := change.CheckClaims(o); err != nil {
		diags.AddError("Cannot take over a part for "+change.Want.Subscription.ID, err.Error()+"\n\n"+blocksDestroy)
	}
}
