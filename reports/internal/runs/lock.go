package runs

import (
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/events"
)

// Lock returns the lock that a run holds while it goes on. Taking it creates no file.
func Lock(dir string) *flock.Flock {
	return flock.New(filepath.Join(dir, events.FileName), flock.SetFlag(os.O_RDONLY|syscall.O_NONBLOCK))
}

// IsRunning reports whether a seatrial is at work in a run's folder.
func IsRunning(dir string) bool {
	lock := Lock(dir)
	defer lock.Close()

	idle, err := lock.TryRLock()

	return err == nil && !idle
}
