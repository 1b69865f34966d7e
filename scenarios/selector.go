package scenarios

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/suggest"
)

// Selector picks hosts: a list of names, or an expression of globs, role:NAME,
// all, and, or, not and parentheses. The zero value is "no selector".
type Selector struct {
	text string
	root *term
}

type operator int

const (
	isName operator = iota
	isGlob
	hasRole
	isAny
	not
	and
	or
)

type term struct {
	op       operator
	word     string
	operands []*term
}

// Names returns a selector of exactly these hosts.
func Names(names ...string) Selector {
	root := &term{op: or}
	for _, name := range names {
		root.operands = append(root.operands, &term{op: isName, word: name})
	}
	return Selector{text: strings.Join(names, ", "), root: root}
}

// IsZero reports whether no selector was given.
func (s Selector) IsZero() bool { return s.root == nil }

// String returns the selector as it was written.
func (s Selector) String() string { return s.text }

// Listed returns the names in a selector that holds nothing but names, else nil.
func (s Selector) Listed() []string {
	if s.root == nil {
		return nil
	}
	return s.root.listed()
}

func (t *term) listed() []string {
	if t.op == isName {
		return []string{t.word}
	}
	if t.op != or {
		return nil
	}
	var names []string
	for _, operand := range t.operands {
		inner := operand.listed()
		if inner == nil {
			return nil
		}
		names = append(names, inner...)
	}
	return names
}

// Match returns the indexes of the selected hosts: a list of names in its own
// order, anything else in the underlay's. values fills each ${NAME}. It is an
// error to select nothing, or to name a host that is not there, since a typo
// after "not" would pick the very host that was to be spared.
func (s Selector) Match(hosts []Host, values func(name string) (string, bool)) ([]int, error) {
	if s.root == nil {
		return nil, nil
	}
	root, err := s.root.filled(values)
	if err != nil {
		return nil, err
	}
	if names := root.listed(); names != nil {
		return indexesOf(names, hosts)
	}
	if _, err := indexesOf(root.names(), hosts); err != nil {
		return nil, err
	}
	var picked []int
	for i := range hosts {
		if root.matches(&hosts[i]) {
			picked = append(picked, i)
		}
	}
	if len(picked) == 0 {
		return nil, fmt.Errorf("%q matches no host%s", s.text, root.hint(hosts))
	}
	return picked, nil
}

// Idle returns the roles and globs of the selector that match no host by themselves.
func (s Selector) Idle(hosts []Host) []string {
	var idle []string
	s.root.walk(func(t *term) {
		if t.op != hasRole && t.op != isGlob || captured.In(t.word) {
			return
		}
		if !t.matchesAny(hosts) {
			idle = append(idle, t.String())
		}
	})
	return idle
}

// matchesAny goes by index, as all here does, since a Host is large and there may be thousands.
func (t *term) matchesAny(hosts []Host) bool {
	for i := range hosts {
		if t.matches(&hosts[i]) {
			return true
		}
	}

	return false
}

func (t *term) String() string {
	if t.op == hasRole {
		return "role:" + t.word
	}
	return t.word
}

// indexesOf returns each named host once, in the order of the names.
func indexesOf(names []string, hosts []Host) ([]int, error) {
	const unknown, picked = -1, -2

	indexes := make(map[string]int, len(names))
	for _, name := range names {
		indexes[name] = unknown
	}

	for i, left := 0, len(indexes); i < len(hosts) && left > 0; i++ {
		if indexes[hosts[i].Name] == unknown {
			indexes[hosts[i].Name] = i
			left--
		}
	}

	var ordered []int

	for _, name := range names {
		switch index := indexes[name]; index {
		case unknown:
			return nil, fmt.Errorf("no host is named %q%s", name, nameHint(name, hosts))
		case picked:
		default:
			ordered = append(ordered, index)
			indexes[name] = picked
		}
	}

	return ordered, nil
}

func nameHint(name string, hosts []Host) string {
	known := make([]string, len(hosts))
	for i, host := range hosts {
		if slices.Contains(host.Roles, name) {
			return fmt.Sprintf(`; for the role, write hosts: "role:%s"`, name)
		}
		if strings.HasPrefix(host.Name, name+".") {
			return fmt.Sprintf("; did you mean %q?", host.Name)
		}
		known[i] = host.Name
	}
	return suggest.Hint(name, known)
}

func (t *term) hint(hosts []Host) string {
	roles := map[string]bool{}
	for _, host := range hosts {
		for _, role := range host.Roles {
			roles["role:"+role] = true
		}
	}
	hint := ""
	t.walk(func(t *term) {
		if hint == "" && t.op == hasRole && !roles[t.String()] {
			hint = suggest.Hint(t.String(), slices.Sorted(maps.Keys(roles)))
		}
	})
	return hint
}

func (t *term) walk(visit func(*term)) {
	if t == nil {
		return
	}
	visit(t)
	for _, operand := range t.operands {
		operand.walk(visit)
	}
}

func (t *term) names() []string {
	var names []string
	t.walk(func(t *term) {
		if t.op == isName {
			names = append(names, t.word)
		}
	})
	return names
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// filled puts captured values in. A value is data: it names hosts, separated by
// spaces or commas, and is never read as an operator or a glob.
func (t *term) filled(values func(string) (string, bool)) (*term, error) {
	out := &term{op: t.op, word: t.word}
	for _, operand := range t.operands {
		inner, err := operand.filled(values)
		if err != nil {
			return nil, err
		}
		out.operands = append(out.operands, inner)
	}
	if !captured.In(t.word) {
		return out, nil
	}
	word, err := captured.Expand(t.word, func(name string) (string, bool) {
		if values == nil {
			return "", false
		}
		value, ok := values(name)
		if t.op != isName {
			value = globEscaper.Replace(value)
		}
		return value, ok
	})
	if err != nil {
		return nil, err
	}
	if t.op == isName {
		return Names(strings.Fields(strings.ReplaceAll(word, ",", " "))...).root, nil
	}
	out.word = word
	return out, nil
}

func (t *term) matches(host *Host) bool {
	switch t.op {
	case isName:
		return host.Name == t.word
	case isGlob:
		return globMatches(t.word, host.Name)
	case hasRole:
		return slices.ContainsFunc(host.Roles, func(role string) bool { return globMatches(t.word, role) })
	case not:
		return !t.operands[0].matches(host)
	case and:
		return !slices.ContainsFunc(t.operands, func(operand *term) bool { return !operand.matches(host) })
	case or:
		return slices.ContainsFunc(t.operands, func(operand *term) bool { return operand.matches(host) })
	default:
		return true
	}
}

func globMatches(pattern, text string) bool {
	if !strings.ContainsAny(pattern, `*?[\`) {
		return pattern == text
	}

	matched, _ := path.Match(pattern, text) // the parser has refused bad patterns
	return matched
}
