package crashes

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

//go:embed host.sh
var hostScript string

const (
	// largestOutput keeps the end of a flood, which is crashes enough.
	largestOutput = 8 << 20
	// margin widens what the script prints, since it may start late. The exact limit is applied here.
	margin = 2 * time.Minute
	// sudoHint ends the reason of a source that root may be able to read.
	sudoHint = "; set sudo: true"
)

// sourceNamed maps the script's words.
var sourceNamed = map[string]source{"kernel": kernelLog, "units": unitLog, "files": coreFolders}

// hostReport is what one host has to tell.
type hostReport struct {
	*underlay.Host
	clock   clock
	crashes []crash

	read       map[source]bool
	unreadable map[source]string
	// noNode says why the host is no node of the cluster.
	noNode string

	// shutDown holds the boots whose log ends in a shutdown.
	shutDown map[string]bool
	// plannedBoots counts the boots that were ended on purpose in this run. rebooted also allows for one before it.
	plannedBoots     int
	rebooted         bool
	lacksEarlierBoot bool
}

// clock places the run's start on a host, whose time may be wrong.
type clock struct {
	// began and now are by the host's wall clock.
	began, now time.Time
	uptime     time.Duration
	bootID     string
}

func (c clock) age() time.Duration { return c.now.Sub(c.began) }

// sinceBoot returns how long into the run a moment of this boot was. It is negative for one before the run.
func (c clock) sinceBoot(moment time.Duration) time.Duration { return moment - (c.uptime - c.age()) }

// timing is this machine's view of one query.
type timing struct{ began, sent, answered time.Time }

func (c *crashes) readHost(ctx context.Context, env *steps.Env, host *underlay.Host) (*hostReport, error) {
	stdout := tail.New(largestOutput)
	stderr := tail.New(512)

	query := timing{began: env.Began, sent: time.Now()}
	script := c.script(time.Since(env.Began), host.EndedBoots())

	code, err := env.Query(ctx, host, underlay.Command{Script: script, Shell: "sh", Sudo: c.Sudo, Stdout: stdout, Stderr: stderr})
	if err != nil {
		return nil, fmt.Errorf("looking for crashes on %s: %w", host.Name, err)
	}

	query.answered = time.Now()

	report := &hostReport{Host: host}

	if err := report.parse(stdout.String(), query); err != nil || code != 0 {
		return nil, fmt.Errorf("cannot look for crashes on %s, which must be Linux: %s", host.Name, plain.Line(cmp.Or(stderr.String(), fmt.Sprint(err)), 300))
	}

	ended, err := host.BootsEndedSince(env.Began)
	if err != nil {
		return nil, fmt.Errorf("looking for crashes on %s: %w", host.Name, err)
	}

	report.judgeBoots(ended, host.EndedBoots(), c.Ignore)

	for _, needed := range c.sources(false) {
		if !report.read[needed] && report.unreadable[needed] == "" {
			report.unreadable[needed] = plain.Line("reading it failed. "+stderr.String(), 300)
		}
	}

	return report, nil
}

func (c *crashes) script(age time.Duration, endedBoots []string) string {
	var earlierBoot string
	if len(endedBoots) > 0 {
		earlierBoot = plainBootID(endedBoots[len(endedBoots)-1])
	}

	var script strings.Builder

	fmt.Fprintf(&script, "seconds=%d earlier_boot=%s hint=%s\n", int((age + margin).Seconds()), sh.Quote(earlierBoot), sh.Quote(sudoHint))

	// Each source also tells of other kinds: the logs of a segfault, and the folders of a panic.
	for _, reader := range []struct {
		name   string
		needed bool
	}{
		{"kernel", c.wants(oops) || c.wants(oom) || c.wants(cores)},
		{"units", c.wants(units) || c.wants(oom) || c.wants(cores)},
		{"files", c.wants(cores) || c.wants(oops)},
	} {
		if reader.needed {
			fmt.Fprintf(&script, "read_%s=yes\n", reader.name)
		}
	}

	fmt.Fprintf(&script, "set -- %s\n%s", sh.Join(c.Paths...), hostScript)

	return script.String()
}

func (r *hostReport) parse(output string, query timing) (err error) {
	lines := strings.Split(strings.TrimSuffix(output, "\n"), "\n")

	r.clock, err = readClock(lines[len(lines)-1], query)
	if err != nil {
		return err
	}

	r.read = map[source]bool{}
	r.shutDown = map[string]bool{}
	r.unreadable = map[source]string{}

	// The script's queries overlap.
	seen := map[string]bool{}

	for _, line := range lines {
		word, rest, _ := strings.Cut(line, " ")

		switch {
		case seen[line]:
		case word == "read":
			r.read[sourceNamed[rest]] = true
		case word == "unreadable":
			name, reason, _ := strings.Cut(rest, " ")
			r.unreadable[sourceNamed[name]] = reason
		case line == "lacks earlier boot":
			r.lacksEarlierBoot = r.clock.uptime < r.clock.age()
		case word == "shutdown":
			r.shutDown[rest] = true
		case word == "file":
			r.addFile(rest)
		case strings.HasPrefix(line, "["):
			r.addKernelLine(line)
		case strings.HasPrefix(line, "{"):
			r.addEntry(line, seen)
		}

		seen[line] = true
	}

	return nil
}

func readClock(line string, query timing) (clock, error) {
	words := strings.Fields(line)
	if len(words) != 4 || words[0] != "clock" {
		return clock{}, errors.New("expected its time, uptime and boot id, found " + plain.Line(strconv.Quote(line), 100))
	}

	now, precision, isTime := readTime(words[1])

	uptime, err := time.ParseDuration(words[2] + "s")
	if err != nil || !isTime {
		return clock{}, fmt.Errorf("expected its time and uptime, found %.100q", line)
	}

	found := clock{now: now, began: query.began, uptime: uptime, bootID: plainBootID(words[3])}

	// A clock that read a time within the query is taken to be right. Of any other, the doubt widens the run.
	agrees := !now.Add(precision).Before(query.sent) && !now.After(query.answered)
	if !agrees {
		found.began = now.Add(-query.answered.Sub(query.began))
	}

	return found, nil
}

// readTime reads seconds since 1970. Some programs print no fraction, or letters in its place.
func readTime(text string) (moment time.Time, precision time.Duration, ok bool) {
	whole, fraction, _ := strings.Cut(text, ".")

	seconds, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return time.Time{}, 0, false
	}

	nanoseconds, err := strconv.ParseInt(fraction, 10, 64)
	if err != nil || len(fraction) != 9 {
		return time.Unix(seconds, 0), time.Second, true
	}

	return time.Unix(seconds, nanoseconds), 0, true
}

func (r *hostReport) add(found crash, after time.Duration) {
	if found.kind == "" || after < 0 {
		return
	}

	found.host = r.Name
	found.after = after
	found.text = plain.Line(found.text, 300)
	r.crashes = append(r.crashes, found)
}

// addFile takes a file's time and path.
func (r *hostReport) addFile(line string) {
	changed, path, _ := strings.Cut(line, " ")

	if moment, precision, ok := readTime(changed); ok {
		r.add(inFile(path), moment.Add(precision).Sub(r.clock.began))
	}
}

// addKernelLine takes a line of dmesg, such as "[   12.345678] Oops".
func (r *hostReport) addKernelLine(line string) {
	stamp, message, _ := strings.Cut(line[1:], "]")

	if moment, err := time.ParseDuration(strings.TrimSpace(stamp) + "s"); err == nil {
		r.add(inKernelMessage(strings.TrimSpace(message)), r.clock.sinceBoot(moment))
	}
}

// entry is what is needed of a line of `journalctl -o json`.
type entry struct {
	Cursor    string `json:"__CURSOR"`
	Realtime  int64  `json:"__REALTIME_TIMESTAMP,string"`
	Monotonic int64  `json:"__MONOTONIC_TIMESTAMP,string"`
	BootID    string `json:"_BOOT_ID"`
	Transport string `json:"_TRANSPORT"`
	Message   text   `json:"MESSAGE"`
}

// text is a string, which the journal writes as an array of bytes if it holds one that cannot be printed.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	if !strings.HasPrefix(string(data), "[") {
		return json.Unmarshal(data, (*string)(t))
	}

	var bytes []byte

	err := json.Unmarshal(data, &bytes)
	*t = text(bytes)

	return err
}

func (r *hostReport) addEntry(line string, seen map[string]bool) {
	var next entry

	if json.Unmarshal([]byte(line), &next) != nil || seen[next.Cursor] {
		return
	}

	seen[next.Cursor] = true

	written := time.UnixMicro(next.Realtime)
	after := written.Sub(r.clock.began)

	// In this boot, time since the boot is not fooled by a step of the clock. It does stand still in a suspend.
	if next.BootID == r.clock.bootID {
		byUptime := r.clock.sinceBoot(time.Duration(next.Monotonic) * time.Microsecond)

		if byUptime >= 0 || written.After(r.clock.now) {
			after = byUptime
		}
	}

	if next.Transport == "kernel" {
		r.add(inKernelMessage(string(next.Message)), after)
	} else {
		r.add(inUnitMessage(string(next.Message)), after)
	}
}
