package access

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/statedir"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// marker is the argv[0] of a detached gateway.
const marker = "seatrial-gateway"

// A gateway whose runner has died looks this often whether it is still needed.
const orphanCheck = 500 * time.Millisecond

// canDetach is set once this program is known to serve when it is started under the marker.
var canDetach atomic.Bool

// orders is what a detached gateway reads from its input, since it holds passwords.
type orders struct {
	Spec
	Lab, LabID string
	// Logins may be newer than those that the lab has stored.
	Logins []scenarios.Host
}

// ServeIfAsked makes the program a gateway, and does not return, if it was started as one.
func ServeIfAsked(drivers map[string]underlay.Driver) {
	if os.Args[0] != marker {
		canDetach.Store(true)

		return
	}

	if err := serve(drivers); err != nil {
		answer(err.Error())
		os.Exit(1)
	}

	os.Exit(0)
}

// answer tells the runner, which may be dead, what went wrong or "".
func answer(failure string) { _ = json.NewEncoder(os.Stdout).Encode(failure) }

// detach starts this program as a gateway, and returns once its files are there.
func detach(ctx context.Context, lab *underlay.Lab, spec Spec) error {
	state := lab.State()

	input, err := json.Marshal(orders{Spec: spec, Lab: state.Name, LabID: state.ID, Logins: state.Hosts})
	if err != nil {
		return err
	}

	self, err := os.Executable()
	if err != nil {
		return err
	}

	process := &exec.Cmd{Path: self, Args: []string{marker}, Stdin: bytes.NewReader(input), SysProcAttr: &syscall.SysProcAttr{Setsid: true}}

	output, err := process.StdoutPipe()
	if err != nil {
		return err
	}

	if err := process.Start(); err != nil {
		return err
	}

	unwatch := context.AfterFunc(ctx, func() { _ = process.Process.Kill() })
	defer unwatch()

	var failure string

	err = json.NewDecoder(output).Decode(&failure)

	go func() { _ = process.Wait() }() // its lock tells whether it lives

	switch {
	case err != nil:
		return fmt.Errorf("the gateway ended without an answer: %w", err)
	case failure != "":
		return errors.New(failure)
	default:
		return nil
	}
}

func serve(drivers map[string]underlay.Driver) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var told orders
	if err := json.NewDecoder(os.Stdin).Decode(&told); err != nil {
		return err
	}

	// The order matters: who gets the user's lock after us must find ours free.
	user := flock.New(filepath.Join(told.Dir, userLock), flock.SetFlag(os.O_RDONLY))
	defer user.Close()

	alive := flock.New(filepath.Join(told.Dir, gatewayLock))
	defer alive.Close()

	if _, err := alive.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}

	lab, err := openLab(told, drivers)
	if err != nil {
		return err
	}
	defer lab.Close()

	gateway, err := startGateway(told.Spec, lab, func(ctx context.Context) error { return lab.Attach(ctx, told.Logins...) })
	if err != nil {
		return err
	}

	answer("")

	_, _ = wait.For(ctx, func() (struct{}, error) { return struct{}{}, awaitDisuse(told.Dir, user) }, func(struct{}) {})

	gateway.close()

	return errors.Join(os.RemoveAll(told.file("")), lab.Tidy(context.Background(), true))
}

func openLab(told orders, drivers map[string]underlay.Driver) (*underlay.Lab, error) {
	home, err := statedir.Path()
	if err != nil {
		return nil, err
	}

	lab, err := underlay.Store{Home: home, Drivers: drivers}.Open(told.Lab, underlay.Visit)
	if err != nil {
		return nil, err
	}

	if lab.State().ID != told.LabID {
		return nil, errors.Join(fmt.Errorf("the lab %s in %s is not the run's", told.Lab, home), lab.Close())
	}

	return lab, nil
}

// awaitDisuse returns, with the user's lock held, once no runner and no script needs the gateway.
// An error means that the folder has gone with its lab.
func awaitDisuse(dir string, user *flock.Flock) error {
	for {
		if err := user.Lock(); err != nil {
			return err
		}

		if !anyScriptRuns(dir) {
			return nil
		}

		if err := user.Unlock(); err != nil {
			return err
		}

		time.Sleep(orphanCheck)
	}
}

func anyScriptRuns(dir string) bool {
	pids, _ := os.ReadFile(filepath.Join(dir, pidsFile)) // none may have started

	return slices.ContainsFunc(strings.Fields(string(pids)), func(word string) bool {
		pid, err := strconv.Atoi(word)

		return err == nil && pid > 0 && !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
	})
}
