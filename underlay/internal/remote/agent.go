package remote

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/internal/wait"
)

//go:embed agent.sh
var agentSource string

// Comments and indents are dropped, since some shells read their input a byte at a time.
var agentFunctions = regexp.MustCompile(`(?m)^\s*#.*\n|^\s+`).ReplaceAllString(agentSource, "")

// The login shell stays as the parent, whose environment is the one from before ~/.bashrc.
const agentCommand = "/bin/sh; exit"

var errShellEnded = errors.New("the shell on the host ended")

// rareLetter starts a separator, since a search stops at each byte that could be its first.
const rareLetter = "Q"

// agent is a long-lived sh on a host that serves one request at a time. It
// saves each command the cost of a channel of its own.
type agent struct {
	sh *shell
	// separator ends each part of a reply. No file on the host holds it.
	separator string
	// preamble goes out with the next request.
	preamble string

	bootID     string
	loginShell string
	// commandShell runs commands: the login shell, or sh where that is not a POSIX one.
	commandShell string

	// generation is the host's when the agent started.
	generation int
	lastHeard  time.Time
	broken     bool
}

func startAgent(ctx context.Context, transport Starter) (*agent, error) {
	said := tail.New(longestComplaint)

	started, err := startShell(ctx, transport, agentCommand, said, said)
	if err != nil {
		return nil, err
	}

	a := &agent{sh: started, separator: rareLetter + rand.Text(), preamble: agentFunctions}
	if err := a.greet(ctx); err != nil {
		a.close()
		return nil, err
	}

	return a, nil
}

// greet learns what the agent must know of its host.
func (a *agent) greet(ctx context.Context) error {
	defer closeWith(ctx, a.sh)()

	var bootID, setsid, shellVariable, before, after strings.Builder

	err := a.exchange("st_hello "+a.separator, io.Discard, &bootID, &setsid, &shellVariable, &before, &after)
	if err != nil {
		return withWords(fmt.Errorf("/bin/sh did not answer: %w", a.sh.explain(err)), a.sh.said)
	}

	if setsid.Len() == 0 {
		return wait.Final(errors.New("expected setsid or perl on the host's PATH, to detach commands; found neither"))
	}

	login := newEnviron(before.String(), after.String())

	a.bootID = bootID.String()
	a.loginShell = login.shell(shellVariable.String())
	a.commandShell = "/bin/sh"

	if isPOSIXShell(a.loginShell) {
		a.commandShell = a.loginShell
	}

	a.preamble = "st_shell=" + sh.Quote(a.commandShell) + "\nst_restore() {\n" + login.restoreScript() + "}\n"

	return nil
}

func isPOSIXShell(program string) bool {
	return slices.Contains([]string{"sh", "ash", "bash", "dash", "ksh", "mksh", "zsh"}, path.Base(program))
}

// ask sends a request and copies each part of its reply to one writer. The
// request separates the parts with [agent.endOfPart]. After an error the agent is closed.
func (a *agent) ask(ctx context.Context, request string, parts ...io.Writer) error {
	stopWatching := closeWith(ctx, a.sh)
	err := a.exchange(request, parts...)
	interrupted := !stopWatching()

	if err != nil || ctx.Err() != nil {
		a.close()
	}

	if err != nil && interrupted {
		return context.Cause(ctx)
	}

	return err
}

func (a *agent) exchange(request string, parts ...io.Writer) error {
	// Without the braces, sh would run a request that a drop cut short.
	_, writeErr := io.WriteString(a.sh, a.preamble+"{ "+request+a.endOfPart()+"}\n")
	a.preamble = ""

	for _, part := range parts {
		if err := a.sh.copyUntil(part, []byte(a.separator)); err != nil {
			return err
		}
	}

	a.lastHeard = time.Now()

	return writeErr
}

// text is ask for a short reply of one part.
func (a *agent) text(ctx context.Context, request string) (string, error) {
	var reply strings.Builder
	err := a.ask(ctx, request, &reply)

	return reply.String(), err
}

func (a *agent) endOfPart() string { return "\nprintf " + a.separator + "\n" }

func (a *agent) close() {
	a.broken = true
	_ = a.sh.Close()
}

// copyUntil copies up to the next separator, and takes that too.
func (s *shell) copyUntil(to io.Writer, separator []byte) error {
	for {
		_, err := s.output.Peek(len(separator))
		if errors.Is(err, io.EOF) {
			return errShellEnded
		}

		if err != nil {
			return err
		}

		buffered, _ := s.output.Peek(s.output.Buffered())

		before, _, found := bytes.Cut(buffered, separator)
		if !found {
			before = buffered[:len(buffered)-partialMatch(buffered, separator)]
		}

		if _, err := to.Write(before); err != nil {
			return err
		}

		_, _ = s.output.Discard(len(before))

		if found {
			_, _ = s.output.Discard(len(separator))
			return nil
		}

		// The wider reader first empties the old one, and then reads past it.
		if len(buffered) == readBuffer {
			s.output = bufio.NewReaderSize(s.output, floodBuffer)
		}
	}
}

// partialMatch returns how many of the last bytes of data could be the start of mark.
func partialMatch(data, mark []byte) int {
	for length := min(len(data), len(mark)-1); length > 0; length-- {
		if bytes.HasSuffix(data, mark[:length]) {
			return length
		}
	}

	return 0
}
