package pipeline

import (
	"slices"
	"strings"
)

// Verb is what an apply does to an object.
type Verb string

// The verbs of the effects attribute. They are public: policy checks match on them.
const (
	VerbDelete   Verb = "delete"
	VerbRebuild  Verb = "rebuild"
	VerbTakeOver Verb = "take-over"
	VerbRelease  Verb = "release"
	VerbLeave    Verb = "leave"
)

func (v Verb) plain() string { return strings.ReplaceAll(string(v), "-", " ") }

// Effects is the lines of the effects attribute, each "<verb>: <full path>" and perhaps a remark in parentheses.
type Effects []string

func (e *Effects) add(verb Verb, path, remark string) {
	line := string(verb) + ": " + path
	if remark != "" {
		line += " (" + remark + ")"
	}
	*e = append(*e, line)
}

// Has reports whether a line does that to the object.
func (e Effects) Has(verb Verb, object Ref) bool {
	start := string(verb) + ": " + object.String()
	return slices.ContainsFunc(e, func(line string) bool { return line == start || strings.HasPrefix(line, start+" ") })
}

// Only returns the lines that have one of the verbs.
func (e Effects) Only(verbs ...Verb) Effects {
	return slices.DeleteFunc(slices.Clone(e), func(line string) bool {
		verb, _, _ := strings.Cut(line, ":")
		return !slices.Contains(verbs, Verb(verb))
	})
}

// Following marks the lines that the last apply had too. Terraform would hide them as unchanged.
func (e Effects) Following(last Effects) Effects {
	lines := slices.Clone(e)
	for i, line := range lines {
		if slices.Contains(last, line) {
			lines[i] += " (again)"
		}
	}
	return lines
}

// Abandoned is the effects of giving the pipeline up as it stands.
func (s Spec) Abandoned() Effects {
	var effects Effects
	for _, part := range s.Parts() {
		effects.add(VerbLeave, part.String(), abandonedRemark)
	}
	return effects
}

const abandonedRemark = "deletion_policy is ABANDON"
