package remote

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errUnreachable = errors.New("unreachable")

// machine is this machine with a working folder, reached by no driver and no lab.
type machine struct {
	t   *testing.T
	dir string
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	return &machine{t: t, dir: t.TempDir()}
}

func (m *machine) Reset() {}

func (m *machine) StartOnTerminal(context.Context, string) (Process, error) {
	return nil, errors.ErrUnsupported
}

func (m *machine) Start(_ context.Context, line string, stderr io.Writer) (Process, error) {
	command := exec.Command("/bin/sh", "-c", line)
	command.Dir = m.dir
	command.Env = append(command.Environ(), "SHELL=/bin/sh")
	command.Stderr = stderr

	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()

	return &child{WriteCloser: input, output: output, command: command}, errors.Join(inputErr, outputErr, command.Start())
}

type child struct {
	io.WriteCloser
	output  io.ReadCloser
	command *exec.Cmd
}

func (c *child) Read(p []byte) (int, error) { return c.output.Read(p) }
func (c *child) CloseWrite() error          { return c.WriteCloser.Close() }
func (c *child) Close() error               { return errors.Join(c.CloseWrite(), c.output.Close()) }

func (c *child) Wait() (int, error) {
	_ = c.command.Wait() // the state tells
	return c.command.ProcessState.ExitCode(), nil
}

func (m *machine) host() *Host {
	host := &Host{
		Name: "here", Transport: m, Pacer: NewPacer(), Off: func() bool { return false },
		Unreachable:   func(cause error) error { return errors.Join(errUnreachable, cause) },
		IsUnreachable: func(err error) bool { return errors.Is(err, errUnreachable) },
	}
	m.t.Cleanup(host.Reset)

	return host
}

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *machine) read(name string) string {
	text, _ := os.ReadFile(m.path(name))
	return string(text)
}

// process opens the ledger as a runner does. Closing the ledger is that runner's death.
func (m *machine) process() *Spool {
	ledger, err := OpenLedger(m.path("jobs.jsonl"))
	require.NoError(m.t, err)

	spool := NewSpool(m.host(), ledger)

	m.t.Cleanup(func() {
		_, err := spool.Remove(context.Background())
		assert.NoError(m.t, errors.Join(err, ledger.Close()))
	})

	return spool
}

func (m *machine) run(spool *Spool, id string, command Command) (string, error) {
	var text strings.Builder
	command.Stdout = &text

	_, err := spool.Run(m.t.Context(), id, command)

	return text.String(), err
}

// launch sends a job and does not follow it. It returns once the script has made the file "started".
func (m *machine) launch(spool *Spool, id, script string) {
	j, err := spool.newJob(m.t.Context(), id, Command{Script: script})
	require.NoError(m.t, err)

	a, err := j.place(m.t.Context())
	require.NoError(m.t, err)
	m.t.Cleanup(a.close)

	require.NoError(m.t, a.exchange(j.request(a)))
	require.Eventually(m.t, func() bool { return m.read("started") != "" }, time.Minute, 10*time.Millisecond)
}

// recordOnly places a job, as if the runner had died before its request went out.
func (m *machine) recordOnly(spool *Spool, id string, marked bool) *job {
	j, err := spool.newJob(m.t.Context(), id, Command{Script: counted})
	require.NoError(m.t, err)
	j.Marked = marked

	a, err := j.place(m.t.Context())
	require.NoError(m.t, err)
	spool.host.release(a)

	return j
}

// deliverLate lets the request of [machine.recordOnly] arrive.
func (m *machine) deliverLate(j *job) {
	a, err := j.host.connect(m.t.Context(), time.Minute)
	require.NoError(m.t, err)
	require.True(m.t, j.send(m.t.Context(), a))
}

const counted = "echo x >>runs; echo own"
