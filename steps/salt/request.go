package salt

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/sh"
)

const (
	orchestrate = "state.orchestrate"
	// Linux refuses an argument of 128 KiB.
	longestArgument = 100 << 10
)

// word is an argument for Salt. A private one must not be a process's argument.
type word struct {
	text    string
	private bool
}

// request is one call of salt or, without a target, of salt-run.
type request struct {
	master
	target    string
	batch     batchSize
	function  string
	arguments []word
	// expected holds the answers that will do. With none, any does that tells of no failure.
	expected []string
}

func (q request) program() string {
	if q.target == "" {
		return "salt-run"
	}
	return "salt"
}

func (q request) runsStates() bool {
	return q.function == orchestrate || slices.Contains(stateFunctions, q.function)
}

// options never hold --static, with which Salt leaves dead minions out. --verbose
// names them even on a master that is set to hide them.
func (q request) options() []string {
	options := []string{"--out=json"}
	if q.target == "" {
		return options
	}
	options = append(options, "--verbose")
	if q.MinionTimeout > 0 {
		options = append(options, "-t", strconv.Itoa(int(math.Ceil(q.MinionTimeout.Seconds()))))
	}
	if q.batch != "" {
		options = append(options, "-b", string(q.batch))
	}
	return append(options, "-C")
}

// script returns the shell command. From the first word that is private or holds
// a secret, the words go to Salt's input, through the shell's own printf.
func (q request) script(holdsSecret func(text string) bool) string {
	words := slices.Concat([]word{{text: q.function}}, q.arguments)
	if q.target != "" {
		words = slices.Insert(words, 0, word{text: strings.Join(strings.FieldsFunc(q.target, isLineEnd), " ")})
	}
	var public, private []string
	for _, w := range words {
		text := w.text
		if strings.ContainsFunc(text, isLineEnd) {
			text = quoteYAML(text) // Salt reads each argument as YAML, which would join the lines
		}
		if private != nil || w.private || holdsSecret(w.text) || len(text) > longestArgument {
			private = append(private, text)
		} else {
			public = append(public, text)
		}
	}
	if private == nil {
		return q.program() + " " + sh.Join(q.withOptions(public)...)
	}
	// Reading its input resets Salt's options, so they are there too.
	return fmt.Sprintf(`printf '%%s\n' %s | %s --args-stdin %s`, sh.Join(q.withOptions(private)...), q.program(), sh.Join(q.withOptions(public)...))
}

// withOptions keeps Salt from taking one of the words for an option.
func (q request) withOptions(words []string) []string {
	if at := slices.IndexFunc(words, func(text string) bool { return strings.HasPrefix(text, "-") }); at >= 0 {
		words = slices.Concat(words[:at], []string{"--"}, words[at:])
	}
	return append(q.options(), words...)
}

func isLineEnd(r rune) bool { return r == '\n' || r == '\r' }

// quoteYAML writes text as one line of ASCII. Salt does not unquote an argument that holds a #.
func quoteYAML(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case r == '\n':
			quoted.WriteString(`\n`)
		case r > 0xffff:
			fmt.Fprintf(&quoted, `\U%08x`, r)
		case r < ' ' || r > '~' || r == '#':
			fmt.Fprintf(&quoted, `\u%04x`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}
