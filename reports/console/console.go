// Package console shows a run as it goes: live on a terminal, and as plain lines elsewhere.
package console

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports"
)

const (
	redrawEvery = 100 * time.Millisecond
	// CI servers end a job that prints nothing for some minutes.
	heartbeat = time.Minute
	// Without a terminal, what a step waits for is printed at most this often.
	waitingEvery = 10 * time.Second
	shownHosts   = 3
	shownLines   = 20
)

// Console is safe for concurrent use.
type Console struct {
	out io.Writer
	// dir is the run's folder, for the paths of logs.
	dir string
	// size is nil without a terminal.
	size   func() (columns, rows int)
	colour bool
	stop   chan struct{}

	mu      sync.Mutex
	state   events.State
	numbers map[string]int
	counts  map[*events.Yield]events.CaseCounts
	running []*events.Step
	// work is the slow work on the lab that has not ended.
	work []events.Event
	// drawn counts the live lines on the screen.
	drawn     int
	suspended bool
	printed   time.Time
	waited    map[string]time.Time
}

// New returns a console for the run in dir. It must be closed.
func New(out io.Writer, dir string) *Console {
	c := &Console{out: out, dir: dir, stop: make(chan struct{}), printed: time.Now(), waited: map[string]time.Time{}}
	c.counts = map[*events.Yield]events.CaseCounts{}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		c.colour = os.Getenv("NO_COLOR") == ""
		c.size = func() (int, int) {
			columns, rows, _ := term.GetSize(int(file.Fd()))
			return cmp.Or(columns, 80), cmp.Or(rows, 24)
		}
	}
	go c.tick()
	return c
}

// Close takes the live lines off the screen.
func (c *Console) Close() {
	close(c.stop)
	c.Suspend()
}

// Suspend leaves the terminal to the caller, until the function that it returns is called.
func (c *Console) Suspend() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	c.suspended = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.suspended = false
	}
}

// Say prints a line that is no event.
func (c *Console) Say(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.print(line)
}

// Recall takes an event of an earlier part of the run, and shows nothing.
func (c *Console) Recall(event events.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.apply(event)
}

// Show takes an event as it happens.
func (c *Console) Show(event events.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.apply(event)
	step := c.state.Step(event.Step)
	switch event.Type {
	case events.RunStarted:
		c.begin()
	case events.Replanned:
		c.number()
	case events.BatchStarted:
		if step.Batch == len(step.Batches) {
			return
		}
		c.print(fmt.Sprintf("%s, batch %d of %d: %s", c.paint(bold, plain.Line(step.Description, 200)), step.Batch+1, len(step.Batches), plain.Some(step.Batches[step.Batch], 10)))
	case events.StepStarted:
		c.started(step)
	case events.Waiting:
		if c.size == nil && time.Since(c.waited[event.Step]) >= waitingEvery {
			c.waited[event.Step] = time.Now()
			c.note(faint, event, "waiting: "+event.Message)
		}
	case events.TryEnded:
		if event.RetryIn != nil {
			pause := plain.Duration(time.Duration(*event.RetryIn * float64(time.Second)))
			c.note(yellow, event, fmt.Sprintf("%s failed: %s; again in %s", try(step, step.Unit(event.Host)), plain.Line(event.Message, 200), pause))
		}
	case events.MonitorDown, events.MonitorUp, events.MonitorGap:
		c.showSight(step, event)
	case events.FaultMade:
		c.note(faint, event, "fault: "+event.Message)
	case events.FaultHealed:
		c.note(faint, event, "healed: "+event.Message)
	case events.Progress:
		c.advance(event)
	case events.Notice, events.LabUp:
		c.work = nil
		c.note(faint, event, event.Message)
	case events.Warning:
		c.note(yellow, event, "warning: "+event.Message)
	case events.StepEnded:
		c.ended(step)
	case events.RunEnded:
		c.summarize(reports.Fold(&c.state))
	}
}

func (c *Console) number() {
	c.numbers = map[string]int{}
	for _, step := range c.state.Steps {
		if step.Kind != "" && step.Phase != "on_failure" {
			c.numbers[step.ID] = len(c.numbers) + 1
		}
	}
}

func (c *Console) begin() {
	c.number()
	verb := "Running"
	if c.state.Resumes > 0 {
		verb = "Resuming"
	}
	run := c.state.Run
	c.print(fmt.Sprintf("%s %s: %s on %s (%s)", verb, c.paint(bold, title(run.Scenario, run.Variant)),
		plain.Count(len(c.numbers), "step"), plain.Line(run.Underlay, 100), strings.Join(run.Drivers, ", ")))
}

func (c *Console) counter(step *events.Step) string {
	if number := c.numbers[step.ID]; number > 0 {
		return fmt.Sprintf("[%d/%d]", number, len(c.numbers))
	}
	return "[" + step.ID + "]"
}

func (c *Console) started(step *events.Step) {
	if step.Case != nil && step.Case.ID == step.ID {
		c.print("\n" + c.paint(bold, "Scenario: "+plain.Line(step.Case.Name, 200)))
	}
	if step.Kind == "" {
		return
	}
	if !slices.Contains(c.running, step) {
		c.running = append(c.running, step)
	}
	if c.size == nil {
		where := ""
		if len(step.Hosts) > 0 {
			where = " on " + plain.Some(step.Hosts, shownHosts)
		}
		c.print(fmt.Sprintf("%s %-9s %s (step %s%s)", c.counter(step), "start", plain.Line(step.Description, 200), step.ID, where))
	}
}

func (c *Console) ended(step *events.Step) {
	at := slices.Index(c.running, step)
	if at < 0 {
		return
	}
	c.running = slices.Delete(c.running, at, at+1)
	line := fmt.Sprintf("%s %s %s %s", c.counter(step), c.status(step.Status, 9), plain.Line(step.Description, 200),
		c.paint(faint, "(step "+step.ID+", "+plain.Duration(step.Duration)+")"))
	if counts := c.countCases(step); counts != (events.CaseCounts{}) {
		line += ": " + describeCases(counts)
	}
	if step.Status == events.Skipped {
		line += ": " + plain.Line(step.Message, 200)
	}
	c.print(line)
	if step.Status.Bad() || step.Status == events.Tolerated {
		c.explain(step)
		c.showFindings(step)
	}
}

// explain shows where the step is written, and each failed host's last output.
func (c *Console) explain(step *events.Step) {
	c.print(indent(fmt.Sprintf("%s: %s", c.paint(bold, plain.Text(step.Source)), plain.Text(step.Message)), "    "))
	lines, shown := shownLines, 0
	if step.Status == events.Tolerated {
		lines = shownLines / 4
	}
	for _, host := range append([]string{""}, step.Hosts...) {
		unit := step.Units[host]
		if unit == nil || !unit.Status.Bad() || unit.Output == "" || strings.Contains(step.Message, unit.Output) {
			continue
		}
		if shown++; shown > shownHosts {
			return
		}
		c.print(c.paint(faint, fmt.Sprintf("    last output%s, all in %s:", strings.TrimSuffix(" of "+host, " of "), filepath.Join(c.dir, unit.Log))))
		c.print(indent(plain.LastLines(unit.Output, lines), "    | "))
	}
}

func (c *Console) summarize(result *reports.Result) {
	c.running, c.work = nil, nil
	counts := map[events.Status]int{}
	for _, step := range result.Steps {
		if step.Phase != "on_failure" || step.Status != events.NotRun {
			counts[step.Status]++
		}
	}
	var parts []string
	for _, status := range []events.Status{events.Passed, events.Tolerated, events.Failed, events.Error, events.Interrupted, events.Skipped, events.NotRun} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], strings.ReplaceAll(string(status), "_", " ")))
		}
	}
	c.print(fmt.Sprintf("\n%s: %s in %s (%s)", c.paint(bold, title(result.Scenario, result.Variant)), c.status(result.Status, 0),
		plain.Duration(c.state.Duration), strings.Join(parts, ", ")))
	if result.Message != "" {
		first, _, _ := strings.Cut(result.Message, "\n")
		c.print("  " + plain.Line(first, 1000))
	}
	if why := result.Cause(); why != nil && !strings.Contains(result.Message, why.Line) {
		c.print("  cause: " + plain.Line(why.Line, 1000))
	}
	if len(result.Caveats) > 0 {
		c.print("  caveats: " + strings.Join(result.Caveats, ", "))
	}
	c.print("  results: " + c.dir)
}

func (c *Console) note(style string, event events.Event, message string) {
	if message == "" {
		return
	}
	if event.Host != "" {
		message = event.Host + ": " + message
	}
	if step := c.state.Step(event.Step); step != nil {
		message = c.counter(step) + "           " + message
	}
	c.print(c.paint(style, plain.Text(message)))
}

// title tells the cells of a matrix apart.
func title(scenario string, variant map[string]string) string {
	if len(variant) == 0 {
		return plain.Line(scenario, 100)
	}

	return plain.Line(scenario, 100) + " [" + plain.Line(events.VariantName(variant), 200) + "]"
}

func try(step *events.Step, unit *events.Unit) string {
	if step.Tries == 0 {
		return fmt.Sprintf("try %d", unit.Used)
	}
	return fmt.Sprintf("try %d/%d", unit.Used, step.Tries)
}

func indent(text, prefix string) string { return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix) }

// print ignores errors, since a closed terminal must not end a deployment.
func (c *Console) print(text string) {
	c.erase()
	c.printed = time.Now()
	_, _ = io.WriteString(c.out, text+"\n")
}
