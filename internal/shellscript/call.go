package shellscript

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unknown stands for a word whose value is known only when the script runs.
const unknown = "\x00"

var (
	// alwaysPass are the commands that judge nothing.
	alwaysPass = []string{"true", ":", "echo", "printf", "sleep", "date", "unset", "umask", "break", "continue"}
	// filters exit 0 whatever they are fed.
	filters = []string{"tee", "cat", "head", "tail", "wc", "uniq", "cut", "tr", "column", "nl", "tac", "paste", "less", "more"}
)

// simple is a simple command. Its name is "" for any other statement.
type simple struct {
	name string
	args []string
}

func commandOf(statement *syntax.Stmt) simple {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 {
		return simple{}
	}

	var words []string
	for _, word := range call.Args {
		words = append(words, literal(word.Parts))
	}
	if words[0] == "sudo" && len(words) > 1 {
		words = words[1:]
	}

	return simple{name: path.Base(words[0]), args: words[1:]}
}

// literal returns a word without its quotes. Of all expansions it keeps $?.
func literal(parts []syntax.WordPart) string {
	var text strings.Builder

	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(part.Parts))
		default:
			if isParameter(part, "?") {
				text.WriteString("$?")
			} else {
				text.WriteString(unknown)
			}
		}
	}

	return text.String()
}

func isShortFlag(arg string) bool {
	return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
}

// hasFlag reports whether one of these letters is among the short flags, or one of the long flags is given.
func (c simple) hasFlag(letters string, long ...string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		return isShortFlag(arg) && strings.ContainsAny(arg, letters) || slices.Contains(long, arg)
	})
}

func (c simple) mentions(text string) bool {
	return strings.Contains(strings.Join(c.args, " "), text)
}

func (c simple) isFilter() bool {
	programIsHidden := c.hasFlag("f") || c.mentions(unknown) || c.mentions("--file")

	switch c.name {
	case "sort":
		return !c.hasFlag("cC") && !c.mentions("--check")
	case "awk":
		return !programIsHidden && !c.mentions("exit")
	case "sed":
		return !programIsHidden && !c.mentions("q") && !c.mentions("Q")
	}

	return slices.Contains(filters, c.name)
}

func (f *flow) call(statement *syntax.Stmt, call *syntax.CallExpr) ending {
	command := commandOf(statement)
	if function, defined := f.functions[command.name]; defined {
		return function
	}

	switch {
	case len(call.Args) == 0:
		return f.assignment(call)
	case command.name == "exit":
		return f.exit(call, command)
	case command.name == "set":
		f.set(command.args)
		f.opaque = f.opaque || command.mentions(unknown)
		return never(call, "set is the last command, and exits 0")
	case command.name == "wait" && len(command.args) == 0:
		return never(call, "wait exits 0 whatever the commands did; wait for each by its process id")
	case command.name == "trap":
		f.opaque = f.opaque || f.trapMayExit(command)
	case slices.Contains([]string{"eval", "source", ".", "shopt", "kill", unknown}, command.name):
		f.opaque = true
	case command.name == "exec":
		return ending{fails: true, exits: len(command.args) > 0}
	case isShell(command.name):
		return innerShell(call, command)
	case slices.Contains(alwaysPass, command.name):
		return never(call, "%s gives the exit code, and that is always 0; end with a test, start with set -e, or add expect.stdout", command.name)
	}

	return ending{fails: true}
}

// assignment has the status of its last command substitution.
func (f *flow) assignment(call *syntax.CallExpr) ending {
	end := never(call, "an assignment gives the exit code, and that is always 0; end with a test")

	syntax.Walk(call, func(node syntax.Node) bool {
		substitution, runs := node.(*syntax.CmdSubst)
		if runs {
			end = either(end, f.subshell(substitution.Stmts, scope{}))
		}
		return !runs
	})

	return end
}

func (f *flow) exit(call *syntax.CallExpr, command simple) ending {
	code := strings.Join(command.args, " ")
	passesOn := code == "" || code == "$?"

	if code == "0" || passesOn && !f.lastFails {
		return never(call, "exit gives 0 whatever came before; start with set -e, or exit 1 on a failure")
	}

	return ending{fails: true, exits: true}
}

// trapMayExit is false for a trap that only cleans up.
func (f *flow) trapMayExit(trap simple) bool {
	if len(trap.args) == 0 {
		return false
	}

	action, err := parse(trap.args[0])
	if err != nil {
		return true
	}

	return contains(action, func(node syntax.Node) bool {
		statement, isStatement := node.(*syntax.Stmt)
		return isStatement && commandOf(statement).name != "rm"
	})
}

// innerShell looks into bash -c 'script'.
func innerShell(call *syntax.CallExpr, shell simple) ending {
	at := slices.IndexFunc(shell.args, func(arg string) bool { return isShortFlag(arg) && strings.HasSuffix(arg, "c") })
	if at < 0 || at+1 == len(shell.args) || strings.ContainsAny(shell.args[at+1], unknown+`\`) {
		return ending{fails: true}
	}

	file, err := parse(shell.args[at+1])
	if err != nil {
		return ending{fails: true}
	}

	inner := &flow{functions: map[string]ending{}}
	inner.set(shell.args[:at+1])
	if inner.list(file.Stmts, scope{}).mayFail() || inner.opaque {
		return ending{fails: true}
	}

	return never(call, "the script of %s -c always exits 0; end it with a test, or give the shell -e and -o pipefail", shell.name)
}
