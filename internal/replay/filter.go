package replay

import (
	"regexp"
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/deadletter/terraform-provider-deadletter/internal/pipeline"
)

// A filter tells whether a subscription receives a message with these attributes. The service drops the others
// without a word, so a replay has to know before it acknowledges.
type filter func(attributes map[string]string) bool

// clause is the grammar of a filter. The service lets no clause mix AND and OR, so there is no precedence.
type clause struct {
	Negations []string   `parser:"@('NOT' | '-')*"`
	Nested    *clause    `parser:"( '(' @@ ')'"`
	Starts    *condition `parser:"| 'hasPrefix' '(' @@ ')'"`
	Test      *condition `parser:"| @@ )"`
	Joint     string     `parser:"( @('AND' | 'OR')"`
	Rest      *clause    `parser:"  @@ )?"`
}

type condition struct {
	Key      string `parser:"'attributes' (':' | '.') @(Name | Text)"`
	Operator string `parser:"( @('=' | '!=' | ',')"`
	Operand  string `parser:"  @Text )?"`
}

// compileFilter reads a subscription's filter, which may be empty.
func compileFilter(text string) (filter, error) {
	if strings.TrimSpace(text) == "" {
		return func(map[string]string) bool { return true }, nil
	}
	tokens := lexer.MustSimple([]lexer.SimpleRule{
		{Name: "blank", Pattern: `\s+`},
		{Name: "Name", Pattern: `[\pL\pN_][\pL\pN_-]*`},
		{Name: "Text", Pattern: `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`},
		{Name: "Mark", Pattern: `!=|\S`},
	})
	parsed, err := participle.MustBuild[clause](participle.Lexer(tokens), participle.Unquote("Text")).ParseString("", text)
	if err != nil {
		return nil, err
	}
	return parsed.passes, nil
}

func (c *clause) passes(attributes map[string]string) bool {
	var holds bool
	switch {
	case c.Nested != nil:
		holds = c.Nested.passes(attributes)
	case c.Starts != nil:
		value, has := attributes[c.Starts.Key]
		holds = has && strings.HasPrefix(value, c.Starts.Operand)
	default:
		holds = c.Test.holds(attributes)
	}
	holds = holds != (len(c.Negations)%2 == 1)
	if c.Rest == nil || holds == (c.Joint == "OR") {
		return holds
	}
	return c.Rest.passes(attributes)
}

func (c *condition) holds(attributes map[string]string) bool {
	value, has := attributes[c.Key]
	switch c.Operator {
	case "=":
		return has && value == c.Operand
	case "!=":
		return !has || value != c.Operand
	}
	return has
}

// changedKeys finds, in a filter, the attributes that a replay removes or sets.
var changedKeys = regexp.MustCompile(`(?i)goog|` + forwardPrefix + `|` + countAttribute + `|` + runAttribute + `|` + pipeline.ReplayTargetAttribute)
