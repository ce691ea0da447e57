package provider

import (
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// decode and encode stand in for the framework's Get and Set where every instance of a resource pays for them:
// those compile a regular expression for each field of each call. A model's fields must all be attr.Values.

// decode reads a model with get, such as req.State.Get.
func decode[M any](ctx context.Context, get func(context.Context, any) diag.Diagnostics, diags *diag.Diagnostics) (model M) {
	var object types.Object
	diags.Append(get(ctx, &object)...)
	attributes := object.Attributes()
	for field, into := range reflect.ValueOf(&model).Elem().Fields() {
		if value := attributes[field.Tag.Get("tfsdk")]; value != nil {
			into.Set(reflect.ValueOf(value))
		}
	}
	return model
}

// encode writes a model as a value of its resource's type.
func encode[M any](ctx context.Context, as tftypes.Type, model M, diags *diag.Diagnostics) tftypes.Value {
	attributes := map[string]tftypes.Value{}
	for field, from := range reflect.ValueOf(model).Fields() {
		value, _ := reflect.TypeAssert[attr.Value](from)
		wire, err := value.ToTerraformValue(ctx)
		if err != nil {
			diags.AddError("Cannot write "+field.Tag.Get("tfsdk"), err.Error())
			return tftypes.NewValue(as, nil)
		}
		attributes[field.Tag.Get("tfsdk")] = wire
	}
	return tftypes.NewValue(as, attributes)
}
