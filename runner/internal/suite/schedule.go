package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/scenarios"
)

// Share returns the part of all that falls to one of several workers, who are counted from 1.
func Share[T any](all []T, worker, workers int) ([]T, error) {
	if worker < 1 || worker > workers {
		return nil, fmt.Errorf("expected a shard from 1 to %d, found %d", workers, worker)
	}

	var own []T
	for i, one := range all {
		if i%workers == worker-1 {
			own = append(own, one)
		}
	}

	return own, nil
}

// Machines names what no other run may use while one runs on this underlay.
// Runs that wait for a lab leave their hosts with any_of to the rack's queue.
func Machines(underlay *scenarios.Underlay, waits bool) []string {
	var names []string

	for _, host := range underlay.Hosts {
		if waits && host.Machine != "" {
			continue
		}

		if host.DriverTraits().Remote {
			names = append(names, fmt.Sprint(host.Reachable(), " ", cmp.Or(host.SSH.Port, 22)))
		}
		names = append(names, host.LeaseNames()...)
	}

	return names
}

// Job is a run, and the machines that it needs for itself.
type Job struct {
	Machines []string
	Run      func()
}

// Schedule starts the jobs in order, at most limit at a time, and holds back one whose machines are in use.
// Once ctx has ended it starts no more. It returns when all have ended, with the indexes of those that never started.
func Schedule(ctx context.Context, jobs []Job, limit int) (notStarted []int) {
	var waiting []int
	for i := range jobs {
		waiting = append(waiting, i)
	}

	busy := map[string]bool{}
	setBusy := func(job int, inUse bool) {
		for _, machine := range jobs[job].Machines {
			busy[machine] = inUse
		}
	}
	canStart := func(job int) bool {
		return !slices.ContainsFunc(jobs[job].Machines, func(machine string) bool { return busy[machine] })
	}

	ended := make(chan int)
	running := 0

	for {
		next := slices.IndexFunc(waiting, canStart)
		hasRoom := running < max(limit, 1) && ctx.Err() == nil

		switch {
		case next >= 0 && hasRoom:
			job := waiting[next]
			waiting = slices.Delete(waiting, next, next+1)
			setBusy(job, true)
			running++

			go func() {
				defer func() { ended <- job }()
				jobs[job].Run()
			}()
		case running > 0:
			setBusy(<-ended, false)
			running--
		default:
			return waiting
		}
	}
}

// NewFolder makes a folder for a run of this name under parent, or under .seatrial/runs if that is "".
func NewFolder(parent, name string) (string, error) {
	name = filename.Safe(name)
	if parent == "" {
		parent = filepath.Join(".seatrial", "runs")
		name = time.Now().UTC().Format("20060102-150405-") + name
	}

	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", err
	}

	dir := filepath.Join(parent, name)
	for number := 2; ; number++ {
		err := os.Mkdir(dir, 0o755)
		if !errors.Is(err, fs.ErrExist) {
			return dir, err
		}

		dir = filepath.Join(parent, fmt.Sprintf("%s-%d", name, number))
	}
}
