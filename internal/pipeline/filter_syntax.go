package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// Filter tells whether a subscription receives a message with these attributes. The service drops the others
// without a word.
type Filter func(attributes map[string]string) bool

// PassAll is the Filter of a subscription that has none.
func PassAll(map[string]string) bool { return true }

// clause is the grammar of a filter. The service lets no clause mix AND and OR, so there is no precedence.
type clause struct {
	First term   `parser:"@@"`
	And   []term `parser:"( ('AND' @@)+"`
	Or    []term `parser:"| ('OR' @@)+ )?"`
}

type term struct {
	Negations []string    `parser:"@('NOT' | '-')*"`
	Nested    *clause     `parser:"( '(' @@ ')'"`
	Prefix    *prefixTest `parser:"| 'hasPrefix' '(' @@ ')'"`
	Present   *string     `parser:"| 'attributes' ( ':' @(Name | Text)"`
	Value     *valueTest  `parser:"               | '.' @@ ) )"`
}

type prefixTest struct {
	Key    string `parser:"'attributes' '.' @(Name | Text)"`
	Prefix string `parser:"',' @Text"`
}

type valueTest struct {
	Key     string `parser:"@(Name | Text)"`
	Differs bool   `parser:"( @'!=' | '=' )"`
	Value   string `parser:"@Text"`
}

var filterParser = sync.OnceValue(func() *participle.Parser[clause] {
	tokens := lexer.MustSimple([]lexer.SimpleRule{
		{Name: "blank", Pattern: `\s+`},
		{Name: "Name", Pattern: `[\pL\pN_][\pL\pN_-]*`},
		{Name: "Text", Pattern: `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`},
		{Name: "Mark", Pattern: `!=|\S`},
	})
	return participle.MustBuild[clause](participle.Lexer(tokens), participle.Unquote("Text"))
})

// ParseFilter reads a subscription's filter, which may be empty.
func ParseFilter(text string) (Filter, error) {
	if strings.TrimSpace(text) == "" {
		return PassAll, nil
	}
	parsed, err := filterParser().ParseString("", text)
	if syntax, ok := errors.AsType[participle.Error](err); ok {
		return nil, fmt.Errorf("the filter cannot be read from %q on", text[min(syntax.Position().Offset, len(text)):])
	}
	if err != nil {
		return nil, err
	}
	return parsed.passes, nil
}

func (c *clause) passes(attributes map[string]string) bool {
	holds := func(t term) bool { return t.holds(attributes) }
	fails := func(t term) bool { return !t.holds(attributes) }
	if len(c.Or) > 0 {
		return holds(c.First) || slices.ContainsFunc(c.Or, holds)
	}
	return holds(c.First) && !slices.ContainsFunc(c.And, fails)
}

func (t term) holds(attributes map[string]string) bool {
	negated := len(t.Negations)%2 == 1
	return t.test(attributes) != negated
}

func (t term) test(attributes map[string]string) bool {
	switch {
	case t.Nested != nil:
		return t.Nested.passes(attributes)
	case t.Prefix != nil:
		value, has := attributes[t.Prefix.Key]
		return has && strings.HasPrefix(value, t.Prefix.Prefix)
	case t.Present != nil:
		_, has := attributes[*t.Present]
		return has
	}
	value, has := attributes[t.Value.Key]
	equal := has && value == t.Value.Value
	return equal != t.Value.Differs
}

// Opposite is the filter that passes what this one drops, or no filter if that would be too long for the service.
func Opposite(filter string) string {
	if opposite := "NOT (" + filter + ")"; len(opposite) <= maxFilterBytes {
		return opposite
	}
	return ""
}
