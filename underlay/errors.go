package underlay

import (
	"errors"
	"fmt"

	"github.com/seatrial/seatrial/underlay/internal/remote"
)

var (
	// ErrDialRefused means that the host answered, but could not connect to the address.
	ErrDialRefused = errors.New("the host could not connect")
	// ErrStillRunning means that a command could not be shown to have ended, so
	// running it again could run it twice at once.
	ErrStillRunning = remote.ErrStillRunning
	// ErrLost means that something on the host took a command's result away.
	ErrLost = remote.ErrLost
	// ErrKilled is the ErrLost of a command that was killed, as by a shutdown.
	ErrKilled = remote.ErrKilled
	// ErrRebooted means that a command ended with its host's boot.
	ErrRebooted = remote.ErrRebooted
)

// UnreachableError means that the lab failed and not the work on it.
type UnreachableError struct {
	Host string
	Err  error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("cannot reach %s: %v", e.Host, e.Err)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// MachineError means that what controls a host has failed, such as its BMC. That too is the lab's failure.
type MachineError struct {
	Host string
	Err  error
}

func (e *MachineError) Error() string { return fmt.Sprintf("%s: %v", e.Host, e.Err) }
func (e *MachineError) Unwrap() error { return e.Err }

// IsUnreachable reports whether err wraps an [UnreachableError] or a [MachineError].
func IsUnreachable(err error) bool {
	_, unreachable := errors.AsType[*UnreachableError](err)
	_, ofMachine := errors.AsType[*MachineError](err)
	return unreachable || ofMachine
}
