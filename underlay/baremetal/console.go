package baremetal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/bmc"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/recording"
)

const (
	consoleLines = 15
	// The pause between two tries at a console grows from the first of these to the second.
	shortestReattach = 200 * time.Millisecond
	longestReattach  = 10 * time.Second
)

func recordingOf(site underlay.Site, host scenarios.Host) recording.File {
	return recording.File(filepath.Join(site.Dir, "console-"+fileNameOf(host)+".log"))
}

// fileNameOf keeps what is known of a machine that failed from the one that takes its place.
func fileNameOf(host scenarios.Host) string {
	if host.Machine == "" {
		return filename.Safe(host.Name)
	}

	return filename.Safe(host.Name) + "@" + filename.Safe(host.Machine)
}

func wantsConsole(host scenarios.Host) bool {
	if host.BMC == nil || host.BMC.Console != nil && !*host.BMC.Console {
		return false
	}

	at, err := host.BMC.Endpoint()

	return err == nil && at.Protocol == "ipmi"
}

// Record implements [underlay.Recorder].
func (d *driver) Record(ctx context.Context, site underlay.Site) (stop func()) {
	life, end := context.WithCancel(context.WithoutCancel(ctx))

	var tried, running sync.WaitGroup

	for _, host := range site.Hosts {
		if wantsConsole(host) {
			tried.Add(1)
			running.Go(func() { d.record(life, site, host, sync.OnceFunc(tried.Done)) })
		}
	}

	// A machine that starts now is heard from its first word, unless its BMC is slow or away.
	starting, cancel := context.WithTimeout(ctx, briefLimit)
	defer cancel()

	_, _ = wait.For(starting, func() (struct{}, error) {
		tried.Wait()
		return struct{}{}, nil
	}, nil)

	return func() {
		end()
		running.Wait()
	}
}

// record attaches again and again, until ctx ends or the BMC says that it never will.
func (d *driver) record(ctx context.Context, site underlay.Site, host scenarios.Host, tried func()) {
	defer tried()

	log := recordingOf(site, host).Writer()
	defer log.Close()

	// Another process of the lab is recording.
	if !log.Claim() {
		return
	}

	warned := false

	for pause := shortestReattach; ctx.Err() == nil; pause = min(2*pause, longestReattach) {
		console, err := d.openConsole(ctx, site, host)

		if err != nil && !warned && ctx.Err() == nil && isWorthAWarning(host, err) && !log.Begun() {
			warned = true
			site.Warn(fmt.Sprintf("%s: the serial console is not being recorded: %v", host.Name, err))
		}

		tried()

		if wait.IsFinal(err) {
			return
		}

		if err == nil {
			pause = shortestReattach
			relay(ctx, console, log)
		}

		_ = wait.Sleep(ctx, pause) // the loop's condition reports it
	}
}

// isWorthAWarning is quiet about a console that nobody asked for and that may well not be there.
func isWorthAWarning(host scenarios.Host, err error) bool {
	wasAskedFor := host.BMC.Console != nil
	mayBeAbsent := errors.Is(err, bmc.ErrNoConsole) || host.Provision == scenarios.ProvisionIronic

	return wasAskedFor || errors.Is(err, bmc.ErrConsoleInUse) || !mayBeAbsent
}

func relay(ctx context.Context, console *bmc.Console, log *recording.Writer) {
	defer console.Close()

	log.Note("attached")

	if err := console.Relay(ctx, nil, log); ctx.Err() == nil {
		log.Note("lost the console, so output may be missing here: " + err.Error())
	}
}

func (d *driver) openConsole(ctx context.Context, site underlay.Site, host scenarios.Host) (*bmc.Console, error) {
	controller, err := d.bmcOf(site, host)
	if err != nil {
		return nil, wait.Final(err)
	}

	ctx, cancel := context.WithTimeout(ctx, hardwareLimit)
	defer cancel()

	return controller.OpenConsole(ctx)
}

// HasRecording implements [underlay.Recorder].
func (*driver) HasRecording(site underlay.Site, host scenarios.Host) bool {
	return recordingOf(site, host).Exists()
}

// Console implements [underlay.Consoler].
func (*driver) Console(_ context.Context, site underlay.Site, host scenarios.Host, to io.Writer) error {
	return recordingOf(site, host).CopyTo(to)
}

// consoleEnd returns what to add to the error of a boot.
func consoleEnd(site underlay.Site, host scenarios.Host) string {
	file := recordingOf(site, host)
	end := tail.New(8 << 10)

	if !file.Exists() || file.CopyTo(end) != nil {
		return ""
	}

	var lines []string

	for line := range strings.Lines(plain.Text(end.String())) {
		if line = strings.TrimSpace(line); line != "" && !recording.IsNote(line) {
			lines = append(lines, line)
		}
	}

	if len(lines) == 0 {
		return "\nIts console is silent. The firmware and the OS must be set to use the serial port."
	}

	return "\nIts console ends with:\n  " + strings.Join(lines[max(0, len(lines)-consoleLines):], "\n  ")
}

// AttachConsole implements [underlay.Attacher]. While a run of the lab records the console, it shows that, and sends no key.
func (d *driver) AttachConsole(ctx context.Context, site underlay.Site, host scenarios.Host, keys io.Reader, screen io.Writer) error {
	if host.BMC == nil {
		return fmt.Errorf("%s has no bmc, and so no console", host.Name)
	}

	if file := recordingOf(site, host); file.IsLive() {
		site.Warn("a run is recording this console, so it is shown and takes no keys")

		return file.Follow(ctx, screen)
	}

	console, err := d.openConsole(ctx, site, host)
	if err != nil {
		return &underlay.MachineError{Host: host.Name, Err: err}
	}
	defer console.Close()

	err = console.Relay(ctx, typed(ctx, keys), screen)
	if ctx.Err() != nil {
		return nil
	}

	return &underlay.MachineError{Host: host.Name, Err: err}
}

func typed(ctx context.Context, keys io.Reader) <-chan []byte {
	pieces := make(chan []byte)

	go func() {
		for {
			piece := make([]byte, 256)

			size, err := keys.Read(piece)

			select {
			case pieces <- piece[:size]:
			case <-ctx.Done():
				return
			}

			if err != nil {
				return
			}
		}
	}()

	return pieces
}
