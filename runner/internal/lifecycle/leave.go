package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/mask"
)

const (
	teardownLimit = 10 * time.Minute
	consolesLimit = time.Minute
)

// When a lab is kept. The default is KeepFailed.
const (
	KeepNever  = "never"
	KeepFailed = "failed"
	KeepAlways = "always"
)

// CheckKeep refuses any other word, which would silently mean the default.
func CheckKeep(keep string) error {
	switch keep {
	case "", KeepNever, KeepFailed, KeepAlways:
		return nil
	default:
		return fmt.Errorf("keep: expected never, failed or always, found %q", keep)
	}
}

// Ending is how a run leaves its lab.
type Ending struct {
	Keep   string
	Status events.Status
	// Borrowed means that the lab was up before the run, and Started that the run got as far as its steps.
	Borrowed, Started bool
}

// Keeps decides the lab's fate.
func (k *Keeper) Keeps(ending Ending) bool {
	return keeps(ending, facts{up: k.Lab.State().Up, created: k.Lab.Created(), holdsMachines: k.Lab.HoldsMachines()})
}

type facts struct{ up, created, holdsMachines bool }

func keeps(ending Ending, lab facts) bool {
	switch {
	case ending.Borrowed:
		return true
	case !ending.Started:
		return ending.Keep == KeepAlways && lab.up
	case ending.Keep == KeepAlways:
		return true
	case ending.Status == events.Passed:
		return false
	case !lab.created:
		return true // it is only the state that a resume needs
	case ending.Status == events.Interrupted && lab.holdsMachines:
		return false // a cancelled CI job leaves no machine running
	default:
		return ending.Keep != KeepNever
	}
}

// Down removes the lab, also after an interrupt.
func (k *Keeper) Down() error {
	ctx, cancel := context.WithTimeout(context.Background(), teardownLimit)
	defer cancel()

	name := k.Lab.State().Name

	if err := k.Lab.Down(ctx); err != nil {
		return fmt.Errorf("lab %s could not be removed: %w; try `seatrial lab down %s`", name, err, name)
	}

	return nil
}

// SaveConsoles puts the serial consoles among a run's logs.
func (k *Keeper) SaveConsoles(ctx context.Context, dir string, secrets *mask.Set) {
	ctx, cancel := context.WithTimeout(ctx, consolesLimit)
	defer cancel()

	err := k.Lab.Consoles(ctx, func(host string) (io.WriteCloser, error) {
		file, err := os.Create(filepath.Join(dir, "logs", "console-"+filename.Safe(host)+".log"))

		return maskedFile{Writer: secrets.Writer(file), file: file}, err
	})
	if err != nil && k.Lab.State().Up {
		k.tell(events.Event{Type: events.Warning, Message: "a serial console could not be saved: " + err.Error()})
	}
}

type maskedFile struct {
	*mask.Writer
	file *os.File
}

func (m maskedFile) Close() error { return errors.Join(m.Flush(), m.file.Close()) }
