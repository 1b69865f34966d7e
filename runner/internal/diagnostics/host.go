package diagnostics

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
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

//go:embed host.sh
var hostScript string

const (
	mostPaths    = 50
	longestTitle = 100
	// A host that was just used answers at once, or is dead.
	patience = 5 * time.Second
)

// hostVisit is what to take from one host.
type hostVisit struct {
	Host *underlay.Host
	// Facts are the system's logs, disks and network.
	Facts bool
	// FamilyFacts are the commands that step families ask for.
	FamilyFacts []steps.HostFact
	// Paths and RootPaths are files, folders or globs. The second are read through sudo.
	Paths, RootPaths []string
	// Lost means that the host has just failed to answer, so it gets only a moment.
	Lost bool
}

func (v hostVisit) isEmpty() bool {
	return !v.Facts && len(v.FamilyFacts)+len(v.Paths)+len(v.RootPaths) == 0
}

// calls returns the calls of the script's functions that need no sudo.
func (f *Folder) calls(v hostVisit) []string {
	var calls []string

	if len(v.Paths) > 0 {
		calls = append(calls, "(paths "+sh.Join(v.Paths...)+")")
	}

	for _, fact := range v.FamilyFacts {
		title := plain.Line(f.hide(fact.Title), longestTitle)
		calls = append(calls, "fact "+sh.Join(filename.Safe(f.nameFor(title)), title, "sh", "-c", fact.Script))
	}

	if v.Facts {
		calls = append(calls, "facts")
	}

	return calls
}

// visitAll visits all hosts at once, and returns by the time that ctx ends.
func (f *Folder) visitAll(ctx context.Context, visits []hostVisit) []events.Evidence {
	found := make([][]events.Evidence, len(visits))
	var group sync.WaitGroup
	for i, visit := range visits {
		group.Go(func() { found[i] = f.visit(ctx, visit) })
	}
	group.Wait()
	return slices.Concat(found...)
}

func (f *Folder) visit(ctx context.Context, v hostVisit) (found []events.Evidence) {
	seconds := 20
	if v.Host.DriverTraits().Local && len(v.FamilyFacts) == 0 {
		seconds = 5
	}
	mark := rand.Text()
	script := func(calls ...string) string {
		return fmt.Sprintf("mark=%s seconds=%d largest=%d most=%d\n%s\n%s\nprintf '\\n%%s end' $mark", mark, seconds, largestFile, mostPaths, hostScript, strings.Join(calls, "\n"))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	allowed := patience
	if v.Lost {
		allowed = time.Second
	}
	impatience := time.AfterFunc(allowed, cancel)
	process, err := v.Host.Open(ctx, script(f.calls(v)...))
	if !impatience.Stop() {
		err = fmt.Errorf("it did not answer within %s", allowed)
	}
	if err != nil {
		return []events.Evidence{f.missing(v.Host.Name, "nothing was collected", err)}
	}
	defer process.Close()
	found = f.read(ctx, v.Host.Name, mark, func(output io.Writer) error {
		_, err := io.Copy(output, process)
		return err
	})
	if len(v.RootPaths) == 0 || ctx.Err() != nil {
		return found
	}
	return append(found, f.read(ctx, v.Host.Name, mark, func(output io.Writer) error {
		_, err := v.Host.Run(ctx, "", underlay.Command{Script: script("paths " + sh.Join(v.RootPaths...)), Shell: "sh", Sudo: true, Stdout: output})
		return err
	})...)
}

// read stores each section as it arrives. It does not wait for a producer that a dead link holds.
func (f *Folder) read(ctx context.Context, host, mark string, produce func(io.Writer) error) (found []events.Evidence) {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(produce(writer)) }()
	defer context.AfterFunc(ctx, func() { writer.CloseWithError(errOutOfTime) })()
	sections, separator, torn := bufio.NewScanner(reader), []byte("\n"+mark+" "), false
	sections.Buffer(nil, 2*largestFile)
	searched := 0
	sections.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		if at := bytes.Index(data[searched:], separator); at >= 0 {
			at, searched = at+searched, 0
			return at + len(separator), data[:at], nil
		}
		if torn = atEnd; atEnd && len(data) > 0 {
			searched = 0
			return len(data), data, nil
		}
		searched = max(0, len(data)-len(separator))
		return 0, nil, nil
	})
	for sections.Scan(); sections.Scan(); { // a login may print something first
		header, body, _ := bytes.Cut(sections.Bytes(), []byte("\n"))
		fields := append(strings.SplitN(string(header), " ", 3), "", "")
		if torn {
			body = withoutTornEnd(body)
		}
		switch kind, name, title := fields[0], fields[1], fields[2]; {
		case kind == "end":
			return found
		case kind == "problem":
			found = append(found, f.missing(host, title, errors.New(string(body))))
		case kind == "path":
			found = append(found, f.Save(host, path.Clean(title), filename.Safe(f.hide(path.Clean(title)))+".txt", body))
		case kind == "fact" && len(bytes.TrimSpace(body)) > 0:
			found = append(found, f.Save(host, title, name, body))
		}
	}
	err := sections.Err()
	if err == nil {
		err = errors.New("the host's answer broke off")
	}
	return append(found, f.missing(host, "the rest was not collected", err))
}
