package acctest

import (
	"fmt"

	tfjson "github.com/hashicorp/terraform-json"
)

// Plan is a saved plan. Its exit code is 0 for no change, 1 for an error and 2 for changes.
type Plan struct {
	Result

	ws     *Workspace
	file   string
	parsed *tfjson.Plan
}

// Plan plans with -detailed-exitcode and saves the plan, whatever the exit code.
func (ws *Workspace) Plan(flags ...string) *Plan {
	ws.t.Helper()
	ws.plans++
	file := fmt.Sprintf("%d.tfplan", ws.plans)
	result := ws.Run(append([]string{"plan", "-detailed-exitcode", "-out=" + file}, flags...)...)
	return &Plan{Result: result, ws: ws, file: file}
}

// WantEmptyPlan ends the test unless there is nothing to do.
func (ws *Workspace) WantEmptyPlan() Result {
	ws.t.Helper()
	return ws.Plan().Want(0)
}

// File is the name of the saved plan in the workspace.
func (p *Plan) File() string { return p.file }

// Apply applies the saved plan, which does not refresh first, and must succeed.
func (p *Plan) Apply() Result {
	p.t.Helper()
	return p.TryApply().Want(0)
}

// TryApply applies the saved plan, whatever the exit code.
func (p *Plan) TryApply() Result {
	p.t.Helper()
	return p.ws.Run("apply", p.file)
}

// JSON returns the plan as `show -json` gives it.
func (p *Plan) JSON() *tfjson.Plan {
	p.t.Helper()
	if p.ExitCode == 1 {
		p.t.Fatalf("there is no plan: %s", p.Result)
	}
	if p.parsed == nil {
		p.ws.Run("show", "-json", p.file).Want(0).Decode(&p.parsed)
	}
	return p.parsed
}

// Change is what a plan does to one resource.
type Change struct {
	Actions       tfjson.Actions
	Before, After Value // what is known only after apply is null
	Importing     bool
}

// Change returns what the plan does to the resource at address, which may be nothing.
func (p *Plan) Change(address string) Change {
	p.t.Helper()
	for _, resource := range p.JSON().ResourceChanges {
		if resource.Address == address {
			change := resource.Change
			return Change{
				Actions:   change.Actions,
				Before:    Value{t: p.t, raw: change.Before},
				After:     Value{t: p.t, raw: change.After},
				Importing: change.Importing != nil,
			}
		}
	}
	p.t.Fatalf("the plan has no %s: %s", address, p.Result)
	return Change{}
}
