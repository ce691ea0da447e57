package sandbox

import (
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

const maxFilterBytes = 256

// expression is a subscription's filter. AND and OR cannot be mixed without parentheses.
type expression struct {
	First *term   `parser:"@@"`
	And   []*term `parser:"( ('AND' @@)+"`
	Or    []*term `parser:"| ('OR' @@)+ )?"`
}

type term struct {
	Not     bool        `parser:"@('NOT' | '-')?"`
	Group   *expression `parser:"( '(' @@ ')'"`
	Has     *string     `parser:"| 'attributes' ':' @(Word | String)"`
	Compare *comparison `parser:"| 'attributes' '.' @@"`
	Prefix  *prefixTest `parser:"| 'hasPrefix' '(' 'attributes' '.' @@ ')' )"`
}

type comparison struct {
	Key     string `parser:"@(Word | String)"`
	Differs bool   `parser:"(@'!=' | '=')"`
	Value   string `parser:"@String"`
}

type prefixTest struct {
	Key    string `parser:"@(Word | String) ','"`
	Prefix string `parser:"@String"`
}

type filterParser struct {
	grammar *participle.Parser[expression]
}

func newFilterParser() *filterParser {
	return &filterParser{participle.MustBuild[expression](
		participle.Lexer(lexer.MustSimple([]lexer.SimpleRule{
			{Name: "String", Pattern: `"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`},
			{Name: "Word", Pattern: `\w[\w-]*`},
			{Name: "Sign", Pattern: `!=|[-=:.,()]`},
			{Name: "space", Pattern: `\s+`},
		})),
		participle.Unquote("String"),
		participle.UseLookahead(2),
	)}
}

// parse returns nil, which matches everything, for no filter.
func (p *filterParser) parse(text string) (*expression, error) {
	if text == "" {
		return nil, nil
	}
	if err := checkRange("filter length", len(text), 1, maxFilterBytes); err != nil {
		return nil, err
	}
	e, err := p.grammar.ParseString("", text)
	if err != nil {
		return nil, invalid("Invalid filter expression: failed to parse (%v).", err)
	}
	return e, nil
}

func (e *expression) matches(attributes map[string]string) bool {
	if e == nil {
		return true
	}
	holds := func(t *term) bool { return t.test(attributes) != t.Not }
	fails := func(t *term) bool { return !holds(t) }
	return holds(e.First) && !slices.ContainsFunc(e.And, fails) || slices.ContainsFunc(e.Or, holds)
}

func (t *term) test(attributes map[string]string) bool {
	switch {
	case t.Has != nil:
		_, ok := attributes[*t.Has]
		return ok
	case t.Compare != nil: // != also matches a message without the attribute
		value, ok := attributes[t.Compare.Key]
		return (ok && value == t.Compare.Value) != t.Compare.Differs
	case t.Prefix != nil:
		value, ok := attributes[t.Prefix.Key]
		return ok && strings.HasPrefix(value, t.Prefix.Prefix)
	}
	return t.Group.matches(attributes)
}
