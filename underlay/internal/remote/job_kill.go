package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/wait"
)

const (
	// termGrace is how long a command may clean up between SIGTERM and SIGKILL.
	termGrace = 3 * time.Second
	killGrace = 10 * time.Second
)

// killer ends the processes of one job.
type killer struct {
	host *Host
	// job is the path of the job's claim.
	job  string
	tree *processTree
	// onTerminal is set where the command had a terminal, so sudo may demand one.
	onTerminal bool
	// cannotListAll is set once sudo has refused to list the processes that hidepid hides.
	cannotListAll bool
	termSent      time.Time
}

func newKiller(j *job, state jobState) *killer {
	return &killer{host: j.host, job: j.path(), tree: newProcessTree(state.pid, state.startTime), onTerminal: state.onTerminal}
}

// kill returns nil once all are seen to be dead.
func (k *killer) kill(ctx context.Context) error {
	return wait.Until(ctx, 200*time.Millisecond, func() error {
		state, table, err := k.listProcesses(ctx)
		if err != nil {
			return wait.Final(err)
		}

		living, err := k.tree.living(table)
		if err != nil {
			return wait.Final(err)
		}

		if len(living) > 0 {
			return k.escalate(ctx, living)
		}

		if state.wrapperAlive && !state.exited {
			return errors.New("its processes cannot be seen")
		}

		return nil
	})
}

// escalate sends the signal that is due. It always fails, so that the caller looks again.
func (k *killer) escalate(ctx context.Context, living []string) error {
	survivors := fmt.Errorf("its processes %s outlived SIGKILL", strings.Join(living, " "))
	waited := time.Since(k.termSent)

	var err error

	switch {
	case k.termSent.IsZero():
		k.termSent = time.Now()
		err = k.signal(ctx, "TERM", living) // once only, for handlers that take a second signal as "hurry"
	case waited > termGrace+killGrace:
		err = survivors
	case waited > termGrace:
		err = k.signal(ctx, "KILL", append(living, fmt.Sprint(-k.tree.leader)))
	}

	if err != nil {
		return wait.Final(err)
	}

	return survivors
}

func (k *killer) listProcesses(ctx context.Context) (state jobState, table string, err error) {
	reply, err := k.host.query(ctx, "st_look "+sh.Quote(k.job)+"; echo processes; st_processes")
	looked, table, _ := strings.Cut(reply.text, "processes\n")
	state = parseJobState(looked)

	if !strings.HasPrefix(table, "hidepid") || k.cannotListAll {
		return state, table, err
	}

	all, err := k.asRoot(ctx, "cat /proc/[0-9]*/stat")
	if len(parseProcesses(all)) == 0 {
		k.cannotListAll = true
		return state, table, err
	}

	return state, all, err
}

// signal takes sudo only for the processes that need it.
func (k *killer) signal(ctx context.Context, signal string, pids []string) error {
	reply, err := k.host.query(ctx, "st_kill "+signal+" "+strings.Join(pids, " "))

	denied := strings.Fields(reply.text)
	if err != nil || len(denied) == 0 {
		return err
	}

	_, err = k.asRoot(ctx, "kill -"+signal+" "+strings.Join(denied, " "))

	return err
}

func (k *killer) asRoot(ctx context.Context, script string) (string, error) {
	request := sudoCommand(k.host.Password, sh.Join("/bin/sh", "-c", script))

	if !k.onTerminal {
		reply, err := k.host.query(ctx, request)
		return reply.text, err
	}

	// The request may hold the password, so it goes through the spool.
	file := sh.Quote(k.job + ".kill")
	if _, err := k.host.query(ctx, "printf %s "+sh.Quote(request)+" >"+file); err != nil {
		return "", err
	}

	process, err := k.host.Transport.StartOnTerminal(ctx, "exec /bin/sh "+file)
	if err != nil {
		return "", err
	}
	defer process.Close()
	defer closeWith(ctx, process)()
	defer keepEndingInput(process)()

	reply, err := io.ReadAll(process)

	return string(reply), err
}
