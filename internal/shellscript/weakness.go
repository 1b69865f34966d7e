package shellscript

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Weakness says why a script's exit code is a poor verdict, or returns "". It reports a script
// that always exits 0, and a test whose answer the script throws away. shell is the command
// that runs the script, or "" for a login shell. What is not understood is taken to be sound.
func Weakness(script, shell string) string {
	flags, isShell := shellOptions(strings.Fields(shell))
	if shell != "" && !isShell {
		return ""
	}

	file, err := parse(script)
	if err != nil || onlyWaits(file.Stmts) {
		return ""
	}

	f := &flow{options: flags, functions: map[string]ending{}}
	end := f.list(file.Stmts, scope{decides: true})

	switch {
	case f.opaque:
		return ""
	case !end.mayFail():
		return "this check cannot fail: " + end.why
	}

	return f.lost
}

// onlyWaits holds for true and sleep, which ask whether the host is there or let time pass, and claim no more.
func onlyWaits(statements []*syntax.Stmt) bool {
	return len(statements) == 1 && slices.Contains([]string{"true", ":", "sleep"}, commandOf(statements[0]).name)
}

// options are the shell's settings that decide what a failure does.
type options struct{ errexit, pipefail bool }

// set applies the arguments of set, or the flags of a shell.
func (o *options) set(args []string) {
	on := false
	for _, arg := range args {
		switch {
		case arg == "--":
			return
		case arg == "errexit":
			o.errexit = on
		case arg == "pipefail":
			o.pipefail = on
		case isShortFlag(arg), strings.HasPrefix(arg, "+"):
			on = arg[0] == '-'
			if strings.Contains(arg, "e") {
				o.errexit = on
			}
		}
	}
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh"}, path.Base(program))
}

func shellOptions(words []string) (options, bool) {
	var flags options

	at := slices.IndexFunc(words, isShell)
	if at < 0 {
		return flags, false
	}
	flags.set(words[at+1:])

	return flags, true
}

// ending is what a piece of a script can do.
type ending struct {
	// fails says that its status can be other than 0, and exits that it can end the script so.
	fails, exits bool
	// why says, where it cannot fail, what to change.
	why string
}

func (e ending) mayFail() bool { return e.fails || e.exits }

func never(at syntax.Node, format string, args ...any) ending {
	return ending{why: onLine(at, format, args...)}
}

func onLine(at syntax.Node, format string, args ...any) string {
	return fmt.Sprintf("in line %d of the script, ", at.Pos().Line()) + fmt.Sprintf(format, args...)
}

// either is the ending of a choice between two branches.
func either(a, b ending) ending {
	a.fails = a.fails || b.fails
	a.exits = a.exits || b.exits

	return a
}

// IsTest reports whether the script is one test such as [ or grep -q, which says no by 1.
func IsTest(script string) bool {
	file, err := parse(script)

	return err == nil && len(file.Stmts) == 1 && isTest(file.Stmts[0])
}
