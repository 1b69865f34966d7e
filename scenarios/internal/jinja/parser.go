package jinja

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/suggest"
)

type parser struct {
	r      *renderer
	lexer  *lexer
	token  token
	peeked *token

	scope    *scope
	nesting  int
	loops    int // how many for statements enclose the token
	captures int // how many blocks that collect their output enclose it
	// Jinja2 provides loop, caller, varargs and kwargs only to a body whose first
	// mention of the name reads it. This holds, for each mention, whether it does.
	mentions map[string][]bool
}

func parse(r *renderer, file int32, source string) block {
	p := &parser{r: r, lexer: newLexer(r, file, source), scope: newScope(nil)}
	p.mentions = map[string][]bool{"loop": nil, "caller": nil, "varargs": nil, "kwargs": nil, "self": nil}
	p.advance()
	body, _ := p.statements(token{})
	p.scope.bind(r, 0)
	return block{p.scope, body}
}

func (p *parser) failAt(at origin, format string, args ...any) {
	p.r.at = at
	failf(format, args...)
}

func (p *parser) advance() token {
	t := p.token
	p.token, p.peeked = p.peek(), nil
	return t
}

func (p *parser) peek() token {
	if p.peeked == nil {
		t := p.lexer.next()
		p.peeked = &t
	}
	return *p.peeked
}

// is reports whether t is one of these operators or words.
func (t token) is(texts ...string) bool {
	return (t.kind == tokenOperator || t.kind == tokenName) && slices.Contains(texts, t.text)
}

func (p *parser) accept(text string) bool {
	if !p.token.is(text) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) acceptPair(first, second string) bool {
	return p.token.is(first) && p.peek().is(second) && p.accept(first) && p.accept(second)
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(fmt.Sprintf("%q", text))
	}
}

func (p *parser) expectName() string {
	if p.token.kind != tokenName {
		p.unexpected("a name")
	}
	return p.advance().text
}

func (p *parser) expectClose() {
	if p.token.kind != tokenClose {
		p.unexpected("the end of the tag")
	}
	p.advance()
}

func (p *parser) unexpected(expected string) {
	found := fmt.Sprintf("%.60q", p.token.text)
	if p.token.kind == tokenString {
		found = "a string"
	}
	advice := ""
	if p.lexer.closer == "}}" {
		advice = "; if this {{ }} is not meant for Jinja, " + rawAdvice
	}
	p.failAt(p.token.origin, "expected %s, found %s%s", expected, found, advice)
}

// nest counts a level of nesting until the returned function is called.
func (p *parser) nest() func() {
	if p.nesting++; p.nesting > maxNesting {
		p.failAt(p.token.origin, "blocks or brackets are nested too deeply: the limit is %d levels", maxNesting)
	}
	return func() { p.nesting-- }
}

func (p *parser) newScope() *scope {
	p.r.allocate(5 * objectBytes)
	return newScope(p.scope)
}

// within parses in another scope.
func (p *parser) within(s *scope, parse func()) {
	outer := p.scope
	p.scope = s
	parse()
	p.scope = outer
}

func (p *parser) noteMention(name string, read bool) {
	p.r.allocate(objectBytes)
	mentions, special := p.mentions[name]
	switch {
	case !special:
		return
	case name == "self" && read && len(mentions) == 0:
		p.failAt(p.token.origin, `"self" is not supported: it belongs to template inheritance`)
	case name == "loop" && !read && p.loops > 0:
		p.failAt(p.token.origin, `cannot assign to "loop" inside a for loop`)
	}
	p.mentions[name] = append(mentions, read)
}

// watch returns a function that tells whether the first mention of name from here on reads it.
func (p *parser) watch(name string) func() bool {
	from := len(p.mentions[name])
	return func() bool { return len(p.mentions[name]) > from && p.mentions[name][from] }
}

// body parses the rest of opener's tag and the statements up to one of the tags
// in ends, and returns which.
func (p *parser) body(opener token, ends ...string) ([]stmt, string) {
	defer p.nest()()
	p.accept(":")
	p.expectClose()
	return p.statements(opener, ends...)
}

func (p *parser) statements(opener token, ends ...string) (body []stmt, end string) {
	for p.token.kind != tokenEOF {
		t := p.advance()
		switch {
		case t.kind == tokenText:
			body = append(body, &textStmt{t.origin, t.text})
			continue
		case t.text == "{{":
			body = append(body, &printStmt{t.origin, p.tuple(p.expression, false)})
		case p.token.is(ends...):
			return body, p.advance().text
		default:
			body = append(body, p.statement(opener, ends))
		}
		p.expectClose()
	}
	if len(ends) > 0 {
		p.failAt(opener.origin, "{%% %s %%} has no {%% end%[1]s %%}", opener.text)
	}
	return body, ""
}

var tagNames = strings.Fields("if for set with macro call filter include import from raw")

func (p *parser) badTag(tag, opener token, ends []string) {
	switch {
	case tag.is("extends", "block", "autoescape", "trans", "print", "debug"):
		p.failAt(tag.origin, "{%% %s %%} is not supported", tag.text)
	case tag.is("do"):
		p.failAt(tag.origin, "{%% do %%} is not supported; write {%% set _ = ... %%}")
	case tag.is("break", "continue"):
		p.failAt(tag.origin, "{%% %s %%} is not supported; filter the loop: {%% for x in items if ... %%}", tag.text)
	case tag.is("else", "elif") || strings.HasPrefix(tag.text, "end"):
		if len(ends) == 0 {
			p.failAt(tag.origin, "found {%% %.60s %%}, but no block is open", tag.text)
		}
		p.failAt(tag.origin, "found {%% %.60s %%}, but the {%% %s %%} of line %d needs {%% end%[2]s %%}", tag.text, opener.text, opener.line)
	}
	hint := suggest.Hint(tag.text, slices.Concat(tagNames, ends))
	if hint == "" || len(tag.text) == 1 { // as in printf '{%s}'
		hint = "; if it is meant as text, " + rawAdvice
	}
	p.failAt(tag.origin, "unknown tag %.60q%s", tag.text, hint)
}
