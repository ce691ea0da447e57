package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// privateState is the framework's private state, whose own type is internal to it.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// privateKey names a value of type T in a resource's private state. Keys and their JSON are a stored format.
type privateKey[T any] string

// get returns nil if there is no value.
func (k privateKey[T]) get(ctx context.Context, state privateState, diags *diag.Diagnostics) *T {
	data, d := state.GetKey(ctx, string(k))
	diags.Append(d...)
	if len(data) == 0 {
		return nil
	}
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		diags.AddError("Cannot read the private state "+string(k), err.Error())
		return nil
	}
	return value
}

// set removes the key if value is nil.
func (k privateKey[T]) set(ctx context.Context, state privateState, value *T, diags *diag.Diagnostics) {
	var data []byte
	if value != nil {
		var err error
		if data, err = json.Marshal(value); err != nil {
			diags.AddError("Cannot write the private state "+string(k), err.Error())
			return
		}
	}
	diags.Append(state.SetKey(ctx, string(k), data)...)
}
