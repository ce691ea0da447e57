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

// What a plan refuses or warns of because of the pipeline as it stands, where validation sees arguments alone.

const blocksDestroy = "This error also stops `destroy` and `-replace`. For those, take the change out again, or use `destroy -refresh=false`."

func (x *expansion) caution(cautions []pipeline.Problem) {
	for _, c := range x.sure(cautions) {
		argument := x.culprit(c.Arguments)
		x.diags.AddAttributeWarning(argumentPath(argument), "Check "+argument+" of "+x.spec.Subscription.ID, c.Detail)
	}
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
	changed := slices.DeleteFunc(change.Immutables(), func(argument string) bool { return x.unsure(argument) })
	undecided := slices.DeleteFunc([]string{"topic", "filter", "enable_message_ordering", "isolate_replays", "manage_subscription"},
		func(argument string) bool { return !x.unsure(argument) || !x.spec.Manage.Subscription })
	// A rebuild that has begun needs no consent: any apply carries it on.
	allowed := x.spec.AllowRecreate || x.unsure("allow_subscription_recreate") || change.Drift.Has(finding.RebuildUnfinished)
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

// cautionSuccessor warns of a reference that the renamed pipeline would miss. That is no error, since this very apply
// may make it, and no job for checkSuccessor, since Terraform drops the warnings of a replacement's second plan.
func (r *pipelineResource) cautionSuccessor(ctx context.Context, x *expansion) {
	if o, ok := r.observeForPlan(ctx, x); ok && x.spec.Manage.Subscription {
		if err := (pipeline.Change{Want: x.spec}).CheckReferences(o); err != nil {
			x.diags.AddWarning("The replacement "+x.spec.Subscription.ID+" could not be created now", err.Error()+
				"\n\nUnless this apply mends that first, it destroys the old pipeline and then fails to create the new one.")
		}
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
