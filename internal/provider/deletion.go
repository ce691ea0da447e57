package provider

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// The provider's deletion_policy and force_destroy are never copied into the state, so that a destroy reads them
// as they are now.

// policyFor is the policy in force for a resource that has this one of its own, or none.
func (c *configuration) policyFor(own pipeline.DeletionPolicy) pipeline.DeletionPolicy {
	return cmp.Or(own, c.deletionPolicy)
}

// inForce is the pipeline under the provider's force_destroy.
func (c *configuration) inForce(s pipeline.Spec) pipeline.Spec {
	s.ForceDestroy = s.ForceDestroy || c.forceDestroy
	return s
}

// refusePrevented refuses a destroy under PREVENT, and reports whether it has.
func (c *configuration) refusePrevented(own pipeline.DeletionPolicy, action, name string, diags *diag.Diagnostics) bool {
	if c.policyFor(own) != pipeline.PolicyPrevent {
		return false
	}
	detail := `The provider block has deletion_policy = "PREVENT". To go ahead, set it to "DELETE".`
	if own != "" {
		detail = `The pipeline has deletion_policy = "PREVENT". To go ahead, set it to "DELETE" and apply. ` +
			"Leaving the argument out does not change it."
	}
	diags.AddError("Cannot "+action+" "+name, detail)
	return true
}
