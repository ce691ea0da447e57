package provider

import (
	"cmp"
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Serve answers Terraform until it hangs up.
func Serve(version string) error {
	// Unless told not to, the SDK writes some 500 trace lines for each resource, which Terraform parses and then drops.
	if cmp.Or(os.Getenv("TF_LOG"), os.Getenv("TF_LOG_PROVIDER"), os.Getenv("TF_LOG_SDK")) == "" {
		if err := os.Setenv("TF_LOG_SDK", "off"); err != nil {
			return err
		}
	}
	return tf6server.Serve(Address, func() tfprotov6.ProviderServer { return NewServer(version) })
}

// NewServer returns the provider as Terraform sees it.
func NewServer(version string) tfprotov6.ProviderServer {
	framework, _ := providerserver.NewProtocol6(&deadletterProvider{version: version})().(protocol)
	return server{framework}
}

type protocol interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}

// server is the framework's, less its pass over the proposed state. That pass takes time in the square of the
// attributes, a third of a whole plan's, and its result is not used: each ModifyPlan starts from the configuration.
// So the framework is shown no proposal, and the plan comes back past it, through setPlan.
type server struct{ protocol }

type plannedKey struct{}

func (s server) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	bare, planned := *req, *req.ProposedNewState
	bare.ProposedNewState = &tfprotov6.DynamicValue{JSON: []byte("null")}
	resp, err := s.protocol.PlanResourceChange(context.WithValue(ctx, plannedKey{}, &planned), &bare)
	if err == nil {
		resp.PlannedState = &planned
	}
	return resp, err
}

// setPlan is how ModifyPlan answers. If it does not, Terraform's proposal stands.
func setPlan[M any](ctx context.Context, config tfsdk.Config, plan M, diags *diag.Diagnostics) {
	value := encode(ctx, config.Raw.Type(), plan, diags)
	if diags.HasError() {
		return
	}
	// The framework shows an absent block as null, and Terraform wants it empty.
	value, err := tftypes.Transform(value, func(_ *tftypes.AttributePath, v tftypes.Value) (tftypes.Value, error) {
		if list, ok := v.Type().(tftypes.List); ok && v.IsNull() && list.ElementType.Is(tftypes.Object{}) {
			return tftypes.NewValue(list, []tftypes.Value{}), nil
		}
		return v, nil
	})
	if planned, ok := ctx.Value(plannedKey{}).(*tfprotov6.DynamicValue); ok && err == nil {
		*planned, err = tfprotov6.NewDynamicValue(value.Type(), value)
	}
	if err != nil {
		diags.AddError("Cannot write the plan", err.Error())
	}
}
