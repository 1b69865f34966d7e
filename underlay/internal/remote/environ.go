package remote

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/sh"
)

// environ is the login shell's environment, before and after its start-up files.
type environ struct {
	// original is nil where it cannot be known.
	original map[string]string
	current  map[string]string
}

// newEnviron reads two copies of /proc/PID/environ.
func newEnviron(before, after string) environ {
	e := environ{original: parseEnviron(before), current: parseEnviron(after)}

	hasProc := e.original["PATH"] != ""
	parentIsLoginShell := e.original["SSH_CONNECTION"] == e.current["SSH_CONNECTION"]

	if !hasProc || !parentIsLoginShell {
		e.original = nil
	}

	return e
}

// shell returns the account's shell, which a start-up file may have changed in $SHELL.
func (e environ) shell(shellVariable string) string {
	return cmp.Or(e.original["SHELL"], shellVariable, "/bin/sh")
}

// restoreScript undoes what the start-up files did to the environment. Each
// command's own shell then reads them once, and as they are by then, just as
// under `ssh host command`.
func (e environ) restoreScript() string {
	if e.original == nil {
		return "unset SHLVL\n"
	}

	var script strings.Builder

	// The folder is entered anew, since a step may have mounted over it. Only a local host has a PWD.
	script.WriteString("cd " + sh.Quote(cmp.Or(e.original["PWD"], e.original["HOME"], ".")) + "\n")

	current := maps.Clone(e.current)
	current["SHLVL"] = "changed by each shell"
	current["OLDPWD"] = "changed by cd"

	for _, name := range slices.Sorted(maps.Keys(current)) {
		_, kept := e.original[name]
		if !kept && name != "PWD" {
			script.WriteString("unset " + name + "\n")
		}
	}

	for _, name := range slices.Sorted(maps.Keys(e.original)) {
		value, present := current[name]
		if !present || value != e.original[name] {
			script.WriteString("export " + name + "=" + sh.Quote(e.original[name]) + "\n")
		}
	}

	return script.String()
}

func parseEnviron(block string) map[string]string {
	values := map[string]string{}

	for entry := range strings.SplitSeq(block, "\x00") {
		name, value, ok := strings.Cut(entry, "=")
		if ok && sh.IsName(name) && name != "_" {
			values[name] = value
		}
	}

	return values
}
