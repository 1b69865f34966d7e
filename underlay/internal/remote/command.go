package remote

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/seatrial/seatrial/internal/sh"
)

// Command is a script to run on a host. Its fields are those of underlay.Command.
type Command struct {
	Script         string
	Env            map[string]string
	Shell          string
	Sudo           bool
	PTY            bool
	Stdout, Stderr io.Writer
	Notify         func(message string)
}

// A longer step goes in a file, since Linux refuses a variable of 128 KiB.
const longestStepVariable = 100 << 10

func (c Command) validate() error {
	for name, value := range c.Env {
		if !sh.IsName(name) {
			return fmt.Errorf("%q cannot name a variable", name)
		}

		if strings.ContainsRune(value, 0) {
			return fmt.Errorf("the value of %s holds a NUL byte, which a shell cannot", name)
		}
	}

	if strings.ContainsRune(c.Script+c.Shell, 0) {
		return errors.New("the command holds a NUL byte, which a shell cannot")
	}

	return nil
}

// launch is the shell text that starts a job. It travels as data: over the
// agent's input, and then in a variable or a file of the spool.
type launch struct {
	// step is what the login shell evaluates.
	step string
	// prepare writes the files that step needs.
	prepare string
	// job is the path of the job's claim.
	job string
}

// newLaunch wraps the job's script from the inside out.
func newLaunch(j *job, shell string) *launch {
	l := &launch{job: j.path(), prepare: "true >>" + sh.Quote(j.path()+".1")}
	if j.Split {
		l.prepare += " && true >>" + sh.Quote(j.path()+".2")
	}

	l.runScript(j)

	if j.command.Sudo {
		l.runAsRoot(shell, j.host.Password)
	}

	if j.command.PTY {
		l.runOnTerminal(shell)
	} else {
		l.runDetached(shell)
	}

	return l
}

// addFile has prepare write a file of the job, and returns its path as a shell word.
func (l *launch) addFile(suffix, content string) string {
	word := sh.Quote(l.job + suffix)
	l.prepare += " && printf %s " + sh.Quote(content) + " >" + word

	return word
}

// runScript prints the start mark last of all, when nothing more can keep the script from running.
func (l *launch) runScript(j *job) {
	command := j.command

	printMark := `printf '\001` + j.startMark() + `'`
	if j.Split {
		printMark += "; " + printMark + " >&2"
	}

	if command.Shell == "" {
		l.step = j.variables.exports + j.variables.assignments + printMark + "; eval " + sh.Quote(" "+command.Script)
		return
	}

	file := l.addFile(".script", j.variables.assignments+command.Script)
	if command.Sudo {
		file = `"$st_root"` + file
	}

	l.step = j.variables.exports + printMark + "; exec " + command.Shell + " " + file
}

// runAsRoot hands the step to sudo in a file. Under pam_namespace root has a
// /var/tmp of its own, and then finds the login's through /proc, as $st_root.
func (l *launch) runAsRoot(shell, password string) {
	file := l.addFile(".root", "exec </dev/null; "+clearTraps(shell)+l.step)

	findFile := fmt.Sprintf(`st_root=/proc/$1/root; shift; [ -r "$st_root"%[1]s ] && [ ! "$st_root"%[1]s -ef %[1]s ] || st_root=; . "$st_root"%[1]s`, file)
	bySudo := sudoCommand(password, sh.Join(shell, "-c", findFile, shell)+" $$")

	// The exit keeps the shell from becoming sudo, whose view of the files is root's.
	l.step = fmt.Sprintf(`if [ "$(id -u)" = 0 ]; then st_root=; . %s; else %s; exit; fi`, file, bySudo)
}

// runOnTerminal makes a step that is short enough for a command line, and holds no secret.
func (l *launch) runOnTerminal(shell string) {
	claim := sh.Quote(l.job)

	// The start time tells a reused pid, and the file is gone once the job was called off.
	notePID := `echo "pid $$ 0 0$(sed 's/.*) //' /proc/$$/stat 2>/dev/null | cut -d' ' -f20)" >>` + claim
	unlessCalledOff := "[ -f " + claim + ".terminal ] || exit"

	l.step = ". " + l.addFile(".terminal", "set +xv; "+clearTraps(shell)+notePID+"; "+unlessCalledOff+"; "+l.step)
	l.prepare += " && echo terminal >>" + claim
}

// runDetached takes the output back from descriptors 7 and 8, where st_wrap has kept it from the start-up files.
func (l *launch) runDetached(shell string) {
	if len(l.step) > longestStepVariable {
		l.step = ". " + l.addFile(".step", l.step)
	}

	l.step = "unset SEATRIAL_STEP; " + clearTraps(shell) + "exec >&7 2>&8 7>&- 8>&- || exit; " + l.step
}

// clearTraps drops the traps with which a start-up file could print after the start mark, or change the exit code.
func clearTraps(shell string) string {
	switch path.Base(shell) {
	case "bash":
		return "trap - EXIT ERR DEBUG RETURN; "
	case "zsh", "ksh":
		return "trap - EXIT ERR DEBUG; "
	default:
		return "trap - EXIT; "
	}
}
