package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/seatrial/seatrial/underlay/sandbox/internal/guest"
	"github.com/seatrial/seatrial/underlay/sandbox/internal/keeper"
	"github.com/seatrial/seatrial/underlay/sandbox/internal/pid1"
	"github.com/seatrial/seatrial/underlay/sandbox/internal/sshd"
)

// init runs on the main thread, which these roles need. None of them returns.
func init() {
	if len(os.Args) == 0 {
		return
	}
	switch os.Args[0] {
	case keeper.Marker:
		keeper.Main()
	case keeper.ProbeMarker:
		keeper.Probe()
	case guest.Marker:
		guest.Main()
	case sshd.SFTPMarker:
		sshd.SFTPMain()
	}
}

// Ready implements [underlay.Creator].
func (driver) Ready(ctx context.Context) error {
	if uid := os.Geteuid(); uid != 0 {
		return fmt.Errorf("sandbox hosts need root, and this is user %d", uid)
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	err = launch(ctx, []string{keeper.ProbeMarker}, null, struct{}{}, func(int) error { return nil })
	if err != nil {
		return fmt.Errorf("this machine cannot run sandbox hosts: %w", err)
	}
	return nil
}

// launch starts this program in a role, in a lab's namespaces. It gives the
// orders only after started has taken note of the process.
func launch(ctx context.Context, args []string, log *os.File, orders any, started func(pid int) error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	l, err := pid1.NewLaunch(keeper.Namespaces, log)
	if err != nil {
		return err
	}
	defer l.Close()
	process, err := os.StartProcess(pid1.Self, args, l.Attr)
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("root may not make namespaces here; a container must be privileged: %w", err)
	} else if err != nil {
		return err
	}
	go func() { _, _ = process.Wait() }()
	if err := started(process.Pid); err != nil {
		return err
	}
	return l.Instruct(ctx, orders)
}
