package pipeline

import (
	"slices"

	"github.com/deadletter/terraform-provider-deadletter/internal/steps"
)

// Plan is the way from what was observed to what is wanted.
type Plan struct {
	Stages steps.Stages[Step]
	Undo   []Undo
	// Checks is how many of the first stages change nothing.
	Checks int
	// Urgent is set when the pipeline is broken, so that no refusal may come before its repairs.
	Urgent bool
	// Again is set when the stages only clear the way, and another plan has to follow.
	Again   bool
	Effects Effects
	// Unsure is set when another identity would find other effects, since this one may not look.
	Unsure bool
	// Warnings name what is left in place, and why.
	Warnings []string
}

// Undo takes back a half-made change when one of the stages First to Last fails.
type Undo struct {
	First, Last int
	Step        Step
}

// inTurn gives each step a stage of its own.
func (p *Plan) inTurn(steps ...Step) {
	for _, step := range steps {
		p.Stages.Add(step)
	}
}

// undoSince arranges for undo to run if a stage from first to the latest fails.
func (p *Plan) undoSince(first int, undo Step) {
	p.Undo = append(p.Undo, Undo{First: first, Last: len(p.Stages) - 1, Step: undo})
}

// then appends the stages of another plan.
func (p *Plan) then(next Plan) {
	for _, undo := range next.Undo {
		undo.First += len(p.Stages)
		undo.Last += len(p.Stages)
		p.Undo = append(p.Undo, undo)
	}
	p.Stages = append(p.Stages, next.Stages...)
	p.Warnings = append(p.Warnings, next.Warnings...)
}

// Proofs lists what has to be shown before the plan may drop anything.
func (p Plan) Proofs() []Proof {
	var proofs []Proof
	for _, step := range slices.Concat(p.Stages...) {
		if proof, ok := step.(Proof); ok {
			proofs = append(proofs, proof)
		}
	}
	return proofs
}

// EarlyChecks is the part of the plan that can refuse a replacement while the former pipeline is still in the state.
// A trial is left out, since the apply may have yet to make what the new subscription needs.
func (p Plan) EarlyChecks() Plan {
	var early Plan
	for _, step := range slices.Concat(p.Stages[:p.Checks]...) {
		if _, trial := step.(Trial); !trial {
			early.inTurn(step)
		}
	}
	early.Checks = len(early.Stages)
	return early
}
