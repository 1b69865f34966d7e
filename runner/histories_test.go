package runner_test

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/steps/inventory"
	"github.com/seatrial/seatrial/steps/machine"
	"github.com/seatrial/seatrial/steps/shell"
	"github.com/seatrial/seatrial/underlay"
)

// work is what every command runs. It fails as often as it was drawn to, and writes the trace.
const work = `runs=0 fails=0 own=$dir/$name.$SEATRIAL_HOST
[ ! -e $own.runs ] || read runs <$own.runs
[ ! -e $own.fails ] || read fails <$own.fails
echo $((runs + 1)) >$own.runs
code=$((runs < fails))
echo "$name $SEATRIAL_HOST $edits $code $sender" >>$dir/trace
exit $code
`

const mostResumes = 4

// TestHistories draws scenarios and what befalls them, and holds each against what really ran on its hosts.
// SEATRIAL_HISTORIES sets how many, and SEATRIAL_SEED the number of the first.
func TestHistories(t *testing.T) {
	count := numberFrom(t, "SEATRIAL_HISTORIES", 150)
	first := numberFrom(t, "SEATRIAL_SEED", 1)
	t.Setenv("SHELL", "/bin/sh")

	var mu sync.Mutex
	var running errgroup.Group

	seen := map[string]int{}
	running.SetLimit(12) // a history mostly waits

	for seed := first; seed < first+count && !t.Failed(); seed++ {
		running.Go(func() error {
			t.Run(strconv.Itoa(seed), func(t *testing.T) {
				kinds := newHistory(t, seed).play()

				mu.Lock()
				defer mu.Unlock()

				for kind := range kinds {
					seen[kind]++
				}
			})

			return nil
		})
	}

	_ = running.Wait() // each history reports for itself

	t.Logf("of %d histories: %v", count, seen)

	if count >= 150 && !t.Failed() {
		for _, kind := range []string{"clean pass", "clean pass after a crash", "pass after a failure", "death", "edit", "insertion", "from"} {
			assert.Positive(t, seen[kind], "no history has a %s", kind)
		}
	}
}

func numberFrom(t *testing.T, variable string, otherwise int) int {
	number, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(otherwise)))
	require.NoError(t, err, variable)

	return number
}

// history is one scenario, run and resumed until it passes or has had enough.
type history struct {
	oracle
	t     *testing.T
	dir   string
	hosts *mortal
	// log tells what happened, for a failure's message, and kinds sums that up.
	log   []string
	kinds map[string]bool
	// process counts the resumes, and hasFailed is set once one of them, or the run, has ended as failed.
	process   int
	hasFailed bool
}

func newHistory(t *testing.T, seed int) *history {
	h := &history{t: t, dir: t.TempDir(), hosts: newMortal(), kinds: map[string]bool{}}
	h.oracle = oracle{
		story:    drawStory(rand.New(rand.NewPCG(uint64(seed), 0))),
		everDead: map[string]bool{}, askedAgain: map[int]map[string]bool{}, afterCrash: map[int]bool{},
	}

	h.write("work", work)
	t.Cleanup(h.removeLab)

	return h
}

func (h *history) path(name string) string { return filepath.Join(h.dir, name) }

func (h *history) write(name, text string) {
	require.NoError(h.t, os.WriteFile(h.path(name), []byte(text), 0o644))
}

func (h *history) tell(kind, format string, args ...any) {
	h.kinds[kind] = true
	h.log = append(h.log, kind+": "+fmt.Sprintf(format, args...))
}

func (h *history) catalog() runner.Catalog {
	return runner.Catalog{Kinds: slices.Concat(shell.Kinds(), machine.Kinds(), inventory.Kinds()), Drivers: map[string]underlay.Driver{"mortal": h.hosts}}
}

func (h *history) play() map[string]bool {
	h.save()

	ending := h.live("")
	for h.process < mostResumes && (ending == nil || ending.Status != events.Passed) {
		h.process++
		h.afterCrash[h.process] = ending == nil && !h.hasTrouble()

		ending = h.resume()
	}

	faults := h.judgeRepeats()

	if ending != nil && ending.Status == events.Passed {
		faults = append(faults, h.judgePass(ending.Caveats)...)

		if h.hasFailed && !slices.Contains(ending.Caveats, "resumed") {
			faults = append(faults, "it had failed, and does not say so")
		}

		h.tellOfPass(ending.Caveats)
	}

	require.Empty(h.t, faults, "%s\n%s\ntrace: %v", h.yaml("."), strings.Join(h.log, "\n"), h.trace)

	return h.kinds
}

func (h *history) tellOfPass(caveats []string) {
	switch {
	case len(caveats) == 0 && h.process > 0 && h.kinds["crash"]:
		h.tell("clean pass after a crash", "")
	case len(caveats) == 0:
		h.tell("clean pass", "")
	case h.hasFailed:
		h.tell("pass after a failure", "%v", caveats)
	default:
		h.tell("pass with a caveat", "%v", caveats)
	}
}

// hasTrouble reports whether anything but crashes may have gone wrong so far.
func (h *history) hasTrouble() bool {
	return len(h.everDead) > 0 || h.hasAbsentHosts() || slices.ContainsFunc(h.trace, func(run ran) bool { return run.code != 0 })
}

// save writes the scenario, and how often each command is to fail.
func (h *history) save() {
	h.write("s.yaml", h.yaml(h.dir))

	for _, command := range commandsOf(slices.Concat(slices.Collect(maps.Values(h.phases))...)) {
		for host, fails := range command.fails {
			h.write(command.name+"."+host+".fails", fmt.Sprintln(fails))
		}
	}
}

// resume does what a user might, and goes on. An edit that is refused is taken back.
func (h *history) resume() *runner.Ending {
	for _, host := range storyHosts {
		if h.oneIn(5) {
			h.kill(host)
		} else if h.everDead[host] && h.oneIn(2) {
			h.hosts.setDead(host, false)
			h.tell("revival", "%s", host)
		}
	}

	undo := h.edit()
	h.save()

	ending := h.live(h.drawFrom())
	if h.kinds["refusal"] && strings.HasPrefix(h.log[len(h.log)-1], "refusal") {
		undo()
	}

	return ending
}

func (h *history) kill(host string) {
	h.hosts.setDead(host, true)
	h.everDead[host] = true
	h.tell("death", "%s", host)
}

func (h *history) edit() (undo func()) {
	steps := h.phases["steps"]
	commands := commandsOf(slices.Concat(steps, h.phases["verify"]))

	// As a rule it is the command that failed last that is edited.
	command := commands[h.IntN(len(commands))]
	for _, run := range h.trace {
		if at := slices.IndexFunc(commands, func(one *act) bool { return one.name == run.name }); at >= 0 && run.code != 0 {
			command = commands[at]
		}
	}

	before := *command

	switch choice := h.IntN(10); {
	case choice == 0:
		command.edits++
		command.fails = map[string]int{"a": 0, "b": 0, "c": 0}
		h.tell("edit", "%s is mended", command.name)
	case choice == 1 && len(command.hosts) > 1:
		command.edits++
		command.hosts = command.hosts[:len(command.hosts)-1]
		h.tell("edit", "%s loses a host", command.name)
	case choice <= 3:
		at := h.IntN(len(steps) + 1)

		added := h.command(place{})
		added.inserted = true

		h.phases["steps"] = slices.Insert(slices.Clone(steps), at, added)
		h.tell("insertion", "c%d", h.named)
	}

	return func() {
		*command = before
		h.phases["steps"] = steps
	}
}

// drawFrom now and then names a step of the phase's own list, by its id.
func (h *history) drawFrom() string {
	if !h.oneIn(8) {
		return ""
	}

	at := h.IntN(len(h.phases["steps"]))
	h.askedAgain[h.process] = map[string]bool{}

	for _, command := range commandsOf(h.phases["steps"][at:]) {
		h.askedAgain[h.process][command.name] = true
	}

	h.tell("from", "%d", at+1)

	return strconv.Itoa(at + 1)
}

// live runs one process of the history. It returns nil after a crash or a refusal.
func (h *history) live(from string) *runner.Ending {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	h.hosts.change(func() { h.hosts.sender = h.process })

	fate := h.drawFate(cancel)
	options := runner.Options{Dir: h.path("out"), Home: h.path("home"), Keep: "always", Hurry: ctx, ResumeFrom: from}
	options = runner.WithoutDiagnostics(runner.AfterEachEvent(options, fate.befall))

	var ending *runner.Ending
	var err error

	if h.process == 0 {
		ending, err = h.catalog().Prepare(runner.Input{Files: []string{h.path("s.yaml")}}, runner.ToRun).Run(ctx, options)
	} else {
		ending, err = h.catalog().Resume(ctx, options, false)
	}

	h.readTrace()

	switch {
	case fate.leftByCrash != nil:
		h.restore(fate.leftByCrash)

		return nil
	case ending == nil && h.process > 0 && isRefusal(err):
		h.tell("refusal", "%v", err)

		return nil
	}

	require.NoError(h.t, err, "%s\n%s", h.yaml("."), strings.Join(h.log, "\n"))

	h.hasFailed = h.hasFailed || ending.Status == events.Failed
	h.tell("end", "%s: %s", ending.Status, ending.Message)

	return ending
}

// isRefusal knows the two reasons that these histories give a resume not to start.
func isRefusal(err error) bool {
	return strings.Contains(err.Error(), "have already run were changed") || strings.Contains(err.Error(), "may still be running") || underlay.IsUnreachable(err)
}

// fate is what befalls one process: a crash at an event, or a host's death after a try.
type fate struct {
	*history
	stop                  func()
	eventsLeft, triesLeft int
	labIsUp               bool
	leftByCrash           map[string][]byte
}

func (h *history) drawFate(stop func()) *fate {
	drawn := &fate{history: h, stop: stop, eventsLeft: -1, triesLeft: -1, labIsUp: h.process > 0}

	if h.oneIn(3) {
		drawn.eventsLeft = 1 + h.IntN(30)
	}

	if h.oneIn(8) {
		drawn.triesLeft = 1 + h.IntN(6)
	}

	return drawn
}

func (f *fate) befall(event events.Event) {
	f.labIsUp = f.labIsUp || event.Type == events.LabUp
	if !f.labIsUp || f.leftByCrash != nil || event.Type == events.RunEnded {
		return
	}

	if event.Type == events.TryEnded && event.Host != "" {
		f.triesLeft--

		if f.triesLeft == 0 {
			f.kill(event.Host)
		}
	}

	f.eventsLeft--

	if f.eventsLeft == 0 {
		f.tell("crash", "at %s of %s %s", event.Type, event.Step, event.Host)
		f.crash()
	}
}

// crash cuts the runner off from its hosts, whose commands go on, and keeps its files as a kill would leave them.
func (f *fate) crash() {
	f.hosts.setCut(true)
	f.leftByCrash = map[string][]byte{}

	paths, _ := filepath.Glob(f.path("home/labs/*/runs/*/*"))
	slices.Reverse(paths) // the count of the jobs is written after them, so it is read before them

	for _, path := range append(paths, f.path("home/labs/s/state.json"), f.path("out/events.jsonl")) {
		if text, err := os.ReadFile(path); err == nil {
			f.leftByCrash[path] = text
		}
	}

	f.stop()
}

func (h *history) restore(files map[string][]byte) {
	for path, text := range files {
		require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(h.t, os.WriteFile(path, text, 0o600))
	}

	h.hosts.setCut(false)
}

func (h *history) readTrace() {
	text, err := os.ReadFile(h.path("trace"))
	if err != nil {
		require.ErrorIs(h.t, err, fs.ErrNotExist)
	}

	lines := slices.Collect(strings.Lines(string(text)))

	for _, line := range lines[len(h.trace):] {
		var run ran

		_, err := fmt.Sscan(line, &run.name, &run.host, &run.edits, &run.code, &run.process)
		require.NoError(h.t, err)

		h.trace = append(h.trace, run)
	}
}

// removeLab takes the spools off this machine.
func (h *history) removeLab() {
	h.hosts.change(func() {
		clear(h.hosts.dead)
		clear(h.hosts.off)
	})

	lab, err := h.catalog().Store(h.path("home")).Open("s", underlay.Own)
	require.NoError(h.t, err)

	require.NoError(h.t, lab.Down(context.Background()))
	require.NoError(h.t, lab.Close())

	for name := range h.hosts.spools.Range {
		_ = os.RemoveAll(filepath.Join("/var/tmp", name.(string))) // a command may still be writing there
	}
}
