package provider

import (
	"context"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/deadletter/terraform-provider-deadletter/internal/finding"
	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
	"github.com/deadletter/terraform-provider-deadletter/internal/reconcile"
)

const defaultTimeout = 20 * time.Minute

// storedRetry is the retry policy that an unmanaged subscription had, for destroy to put back.
type storedRetry struct {
	Minimum time.Duration `json:"minimum_ns"`
	Maximum time.Duration `json:"maximum_ns"`
}

const ownersRetryKey privateKey[storedRetry] = "owners_retry"

type pipelineResource struct{ configured }

var (
	_ resource.ResourceWithConfigure      = (*pipelineResource)(nil)
	_ resource.ResourceWithValidateConfig = (*pipelineResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*pipelineResource)(nil)
	_ resource.ResourceWithImportState    = (*pipelineResource)(nil)
	_ resource.ResourceWithIdentity       = (*pipelineResource)(nil)
)

func newPipelineResource() resource.Resource { return &pipelineResource{} }

func (r *pipelineResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_pipeline"
}

func (r *pipelineResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = pipelineSchema(ctx)
}

func (r *pipelineResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.use(req.ProviderData)
}

// limit applies one of the timeouts block's limits, such as model.Timeouts.Create.
func limit(ctx context.Context, read func(context.Context, time.Duration) (time.Duration, diag.Diagnostics), diags *diag.Diagnostics) (context.Context, context.CancelFunc) {
	timeout, d := read(ctx, defaultTimeout)
	diags.Append(d...)
	return context.WithTimeout(ctx, timeout)
}

func (r *pipelineResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := decode[pipelineModel](ctx, req.Plan.Get, diags)
	if diags.HasError() {
		return
	}
	limited, cancel := limit(ctx, plan.Timeouts.Create, diags)
	defer cancel()
	// On failure no state is saved: a partial one would be tainted, and replaced with its messages.
	result, ok := r.apply(limited, "create", pipeline.Change{Want: expand(ctx, r.configuration, plan, nil, diags).spec}, diags)
	if !ok {
		return
	}
	resp.State.Raw = encode(ctx, req.Plan.Raw.Type(), settle(plan, flatten(result.Spec)), diags)
	diags.Append(resp.Identity.Set(ctx, identityOf(result.Spec.Subscription))...)
	ownersRetryKey.set(ctx, resp.Private, (*storedRetry)(result.OwnersRetry), diags)
}

func (r *pipelineResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	plan, state := decode[pipelineModel](ctx, req.Plan.Get, diags), decode[pipelineModel](ctx, req.State.Get, diags)
	if diags.HasError() {
		return
	}
	handoverKey.set(ctx, resp.Private, nil, diags)
	// A failed update keeps the old state, which names the parts that are still to be retired. This one flag is
	// saved regardless, so that a destroy can follow an update that cannot succeed.
	diags.Append(resp.State.SetAttribute(ctx, path.Root("force_destroy"), plan.ForceDestroy)...)

	limited, cancel := limit(ctx, plan.Timeouts.Update, diags)
	defer cancel()
	prior, ok := r.stateSpec(limited, state, diags)
	if !ok {
		return
	}
	diags.Append(resp.Identity.Set(ctx, identityOf(prior.Subscription))...)
	change := pipeline.Change{Prior: &prior, Want: expand(ctx, r.configuration, plan, nil, diags).spec, Drift: stringsOf(state.Drift.Elements())}
	if plan.ManageTopic.IsUnknown() {
		o, err := r.engine.Observe(limited, change.Want.Restrict(func(part pipeline.Ref) bool { return part != change.Want.Topic }))
		if err != nil {
			addFailure(limited, diags, "update", prior.Subscription.ID, err)
			return
		}
		change.Want.Manage.Topic = change.Want.Infer(o).Manage.Topic
	}
	if result, ok := r.apply(limited, "update", change, diags); ok {
		proposedReaderKey.set(ctx, resp.Private, nil, diags)
		resp.State.Raw = encode(ctx, req.Plan.Raw.Type(), settle(plan, flatten(result.Spec)), diags)
	}
}

func (r *pipelineResource) apply(ctx context.Context, action string, change pipeline.Change, diags *diag.Diagnostics) (reconcile.Result, bool) {
	if diags.HasError() {
		return reconcile.Result{}, false
	}
	name := change.Want.Subscription.ID
	result, err := r.engine.Apply(ctx, change)
	if err != nil {
		addFailure(ctx, diags, action, name, err)
		return result, false
	}
	addFindings(diags, name, result.Findings)
	addWarnings(diags, name, result.Warnings)
	return result, true
}

func (r *pipelineResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := decode[pipelineModel](ctx, req.State.Get, diags)
	if diags.HasError() {
		return
	}
	// OpenTofu and older Terraform demand an identity even of a resource that turns out to be gone.
	name := pipeline.SplitPath(state.ID.ValueString())
	diags.Append(resp.Identity.Set(ctx, identityOf(name))...)
	r.refreshed.Store(name, true)
	if r.connectionUnknown {
		diags.AddWarning("Pipeline not refreshed", "The provider's connection settings are not known until apply, so this plan shows no drift of "+name.String()+".")
		return
	}
	limited, cancel := limit(ctx, state.Timeouts.Read, diags)
	defer cancel()
	prior, ok := r.stateSpec(limited, state, diags)
	if !ok {
		return
	}
	result, err := r.engine.Refresh(limited, prior)
	switch {
	case err != nil:
		addFailure(limited, diags, "read", name.ID, err)
		return
	case result.Gone:
		resp.State.RemoveResource(ctx)
		return
	}
	now := flatten(result.Spec)
	if discovered(state) {
		now = keepUnchanged(state, flatten(prior), now)
	}
	now.Labels = refreshLabels(state.Labels, result.Spec.Labels)
	drift := addFindings(diags, name.ID, result.Findings)
	now.Drift = stringList(drift)
	if !drift.Has(finding.DeadLetterSubscriptionMissing) {
		proposedReaderKey.set(ctx, resp.Private, nil, diags)
	} else if !discovered(state) {
		proposedReaderKey.set(ctx, resp.Private, new(true), diags)
	}
	addWarnings(diags, name.ID, result.Warnings)
	resp.State.Raw = encode(ctx, req.State.Raw.Type(), now, diags)
}

// refreshLabels gives each key that the configuration named its live value, and drops those that are gone.
func refreshLabels(named types.Map, live pipeline.Labels) types.Map {
	was := mapOf(named)
	if now := live.Only(was); !maps.Equal(now, was) {
		return stringMap(now)
	}
	return named
}

func (r *pipelineResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state := decode[pipelineModel](ctx, req.State.Get, diags)
	if diags.HasError() {
		return
	}
	limited, cancel := limit(ctx, state.Timeouts.Delete, diags)
	defer cancel()
	spec, ok := r.stateSpec(limited, state, diags)
	removal := pipeline.Removal{Spec: spec, OwnersRetry: (*pipeline.Retry)(ownersRetryKey.get(ctx, req.Private, diags))}
	if from := handoverKey.get(ctx, req.Private, diags); from != nil {
		removal.Spec.ForceDestroy, removal.KeepTopic = from.ForceDestroy, from.KeepTopic
	}
	if !ok || diags.HasError() {
		return
	}
	warnings, err := r.engine.Destroy(limited, removal)
	if err != nil {
		addFailure(limited, diags, "destroy", spec.Subscription.ID, err)
	}
	addWarnings(diags, spec.Subscription.ID, warnings)
}
