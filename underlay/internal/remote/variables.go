package remote

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/seatrial/seatrial/internal/sh"
)

// No program starts with an environment beyond the kernel's limits. Linux takes
// 128 KiB for one variable and 2 MiB for all with the arguments, and macOS 1 MiB for all.
const (
	largestExport = 128 << 10
	allExports    = 900 << 10
	// exportOverhead is a variable's "=", its NUL and its pointer.
	exportOverhead = 10
)

// variables is a command's Env as shell text.
type variables struct {
	// exports sets what fits in the environment.
	exports string
	// assignments sets the rest in the script's own shell, where there is no limit.
	assignments string
	unexported  []string
}

// planVariables fails if the script would look for a variable where it cannot be.
func planVariables(c Command) (variables, error) {
	planned := variables{unexported: tooLargeToExport(c)}

	var exports, assignments strings.Builder

	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		assignment := name + "=" + sh.Quote(c.Env[name])

		switch {
		case !slices.Contains(planned.unexported, name):
			exports.WriteString(" " + assignment)
		case needsExport(c, name):
			return variables{}, fmt.Errorf("the script names %s, whose %d KiB do not fit in a program's environment (%d KiB each, %d KiB in all); "+
				`only a shell script's own "$%[1]s" can give it, so write it to a file or a pipe from there`,
				name, len(c.Env[name])>>10, largestExport>>10, allExports>>10)
		case runsInShell(c):
			assignments.WriteString("unset " + name + "; " + assignment + "; ")
		}
	}

	// A start-up file may have made a name read-only.
	if exports.Len() > 0 {
		planned.exports = "export" + exports.String() + " || exit; "
	}

	planned.assignments = assignments.String()

	return planned, nil
}

// tooLargeToExport gives the room first to the variables that the script names, and then to the smallest.
func tooLargeToExport(c Command) []string {
	size := func(name string) int { return len(name) + len(c.Env[name]) + exportOverhead }
	rank := func(name string) int {
		if strings.Contains(c.Script, name) {
			return size(name)
		}

		return size(name) + largestExport
	}

	names := slices.Sorted(maps.Keys(c.Env))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })

	var left []string
	room := allExports

	for _, name := range names {
		if size(name) > min(room, largestExport) {
			left = append(left, name)
		} else {
			room -= size(name)
		}
	}

	return left
}

// runsInShell reports whether a POSIX shell reads the script.
func runsInShell(c Command) bool {
	words := strings.Fields(c.Shell)
	if len(words) > 1 && path.Base(words[0]) == "env" {
		words = words[1:]
	}

	return len(words) == 0 || isPOSIXShell(words[0])
}

// needsExport reports whether the script names a variable where its own shell
// does not expand it, as in `printenv NAME` or `sh -c 'echo $NAME'`.
func needsExport(c Command, name string) bool {
	word := regexp.MustCompile(`\b` + name + `\b`)
	count := func(text string) int { return len(word.FindAllStringIndex(text, -1)) }

	mentions := count(c.Script)
	if mentions == 0 {
		return false
	}

	if !runsInShell(c) {
		return true
	}

	script, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(c.Script), "")
	if err != nil {
		return true
	}

	syntax.Walk(script, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Comment:
			mentions -= count(node.Text)
		case *syntax.ParamExp:
			if node.Param != nil && node.Param.Value == name {
				mentions--
			}
		case *syntax.CallExpr:
			mentions -= count(printedText(node))
		}

		return true
	})

	return mentions > 0
}

// printedText returns the plain words that an echo or printf prints.
func printedText(call *syntax.CallExpr) string {
	if len(call.Args) == 0 || !slices.Contains([]string{"echo", "printf"}, call.Args[0].Lit()) {
		return ""
	}

	var words []string

	syntax.Walk(call, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Lit:
			words = append(words, node.Value)
		case *syntax.SglQuoted:
			words = append(words, node.Value)
		case *syntax.ParamExp, *syntax.CmdSubst:
			return false
		}

		return true
	})

	// Text with a dollar sign may be a script for another shell.
	words = slices.DeleteFunc(words, func(word string) bool { return strings.Contains(word, "$") })

	return strings.Join(words, " ")
}

// tellUnexported says, once for each, which variables the programs that a script starts do not get.
func (s *Spool) tellUnexported(j *job) {
	for _, name := range j.variables.unexported {
		s.mu.Lock()
		told := s.unexported[name]
		s.unexported[name] = true
		s.mu.Unlock()

		if !told {
			j.command.Notify(fmt.Sprintf("$%s, of %d KiB, does not fit in the environment: a script can use it, but the programs that it starts do not get it",
				name, len(j.command.Env[name])>>10))
		}
	}
}
