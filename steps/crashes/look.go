package crashes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/steps"
)

const (
	mostListed = 30
	mostNames  = 5
)

// source is where crashes are written down.
type source string

const (
	kernelLog   source = "the kernel's log"
	unitLog     source = "systemd's journal"
	coreFolders source = "the folders of core files"
	podStatus   source = "the cluster's pods"
)

// sources returns those that the step needs. The cluster's is left out where the scenario has none.
func (c *crashes) sources(hasCluster bool) []source {
	var needed []source

	if c.wants(oops) || c.wants(oom) {
		needed = append(needed, kernelLog)
	}

	if c.wants(units) {
		needed = append(needed, unitLog)
	}

	if c.wants(cores) {
		needed = append(needed, coreFolders)
	}

	if c.wants(containers) && hasCluster {
		needed = append(needed, podStatus)
	}

	return needed
}

// crash is one thing that went wrong, maybe several times.
type crash struct {
	host, kind string
	// names are what ignore can match. The first says what crashed.
	names []string
	text  string
	// after is how long into the run it first happened.
	after time.Duration
	times int

	// These say where its evidence is, if not in the kernel's log.
	unit, file string
	container  *containerRef
}

func (c crash) String() string {
	if c.times > 1 {
		return fmt.Sprintf("%s: %s (%d times)", c.host, c.text, c.times)
	}

	return c.host + ": " + c.text
}

func (c crash) matches(globs []string) bool {
	for _, glob := range globs {
		for _, name := range c.names {
			if matched, _ := path.Match(glob, name); matched {
				return true
			}
		}
	}

	return false
}

// findings is one look at all hosts.
type findings struct {
	config           *crashes
	sources          []source
	hosts            []*hostReport
	counted, ignored []crash
}

func (c *crashes) look(ctx context.Context, env *steps.Env) (*findings, error) {
	found := &findings{config: c, sources: c.sources(env.Kubernetes != nil), hosts: make([]*hostReport, len(env.Hosts))}
	errs := make([]error, len(env.Hosts))

	var reading sync.WaitGroup

	for i, host := range env.Hosts {
		reading.Go(func() { found.hosts[i], errs[i] = c.readHost(ctx, env, host) })
	}

	reading.Wait()

	if err := errors.Join(errs...); err != nil {
		return nil, err
	}

	if slices.Contains(found.sources, podStatus) {
		if err := readContainers(ctx, env, found.hosts); err != nil {
			return nil, err
		}
	}

	found.sort()

	return found, nil
}

// sort counts the repeats of a crash, and sets aside those that the step ignores.
func (f *findings) sort() {
	type identity struct{ host, kind, name string }

	var all []crash

	for _, host := range f.hosts {
		all = append(all, host.crashes...)
	}

	slices.SortStableFunc(all, func(a, b crash) int { return cmp.Compare(a.after, b.after) })

	var distinct []crash

	indexOf := map[identity]int{}

	for _, next := range all {
		id := identity{next.host, next.kind, next.names[0]}

		if at, seen := indexOf[id]; seen {
			distinct[at].times += next.times
		} else {
			indexOf[id] = len(distinct)
			distinct = append(distinct, next)
		}
	}

	for _, next := range distinct {
		switch {
		case !f.config.wants(next.kind):
		case next.matches(f.config.Ignore):
			f.ignored = append(f.ignored, next)
		default:
			f.counted = append(f.counted, next)
		}
	}
}

// unreadable returns a line for each source that could not be read on some of these hosts.
func (f *findings) unreadable(hosts []*hostReport) []string {
	var lines []string

	for _, needed := range f.sources {
		var reasons []string

		hostsOf := map[string][]string{}

		for _, host := range hosts {
			reason := host.unreadable[needed]
			if reason == "" {
				continue
			}

			if hostsOf[reason] == nil {
				reasons = append(reasons, reason)
			}

			hostsOf[reason] = append(hostsOf[reason], host.Name)
		}

		for _, reason := range reasons {
			lines = append(lines, fmt.Sprintf("cannot read %s on %s: %s", needed, plain.Some(hostsOf[reason], mostNames), reason))
		}
	}

	return lines
}

// blindness is an error if too little could be read for a pass to mean anything.
func (f *findings) blindness() error {
	var blind []*hostReport
	var names []string

	for _, host := range f.hosts {
		if !slices.ContainsFunc(f.sources, func(needed source) bool { return host.read[needed] }) {
			blind = append(blind, host)
			names = append(names, host.Name)
		}
	}

	if blind != nil {
		headline := "no source of crashes can be read on " + plain.Some(names, mostNames)

		lines := append([]string{headline}, f.unreadable(blind)...)
		if blind[0].noNode != "" {
			lines = append(lines, blind[0].noNode)
		}

		return errors.New(strings.Join(lines, "\n"))
	}

	if lines := f.unreadable(f.hosts); lines != nil && len(f.config.Kinds) > 0 {
		return errors.New(strings.Join(lines, "\n"))
	}

	return nil
}

// conclude tells what was found, and returns the step's result.
func (f *findings) conclude(ctx context.Context, env *steps.Env) error {
	blindness := f.blindness()
	if blindness == nil {
		for _, line := range f.unreadable(f.hosts) {
			env.Warn(line)
		}
	}

	for _, host := range f.hosts {
		f.tellOf(host, env)
	}

	for _, next := range f.ignored {
		fmt.Fprintln(env.Log, "ignored:", next)
	}

	if env.Observe != nil && len(f.counted)+len(f.ignored) > 0 {
		env.Observe(f.table())
	}

	if len(f.counted) == 0 {
		return blindness
	}

	if env.Attach != nil && !env.Once {
		f.attachEvidence(ctx, env)
	}

	var lines []string

	for _, next := range f.counted[:min(len(f.counted), mostListed)] {
		lines = append(lines, next.String())
	}

	if len(f.counted) > mostListed {
		lines = append(lines, fmt.Sprintf("and %d more", len(f.counted)-mostListed))
	}

	return errors.Join(errors.New(strings.Join(lines, "\n")), blindness)
}

func (f *findings) tellOf(host *hostReport, env *steps.Env) {
	var read []string

	for _, needed := range f.sources {
		if host.read[needed] {
			read = append(read, string(needed))
		}
	}

	if read != nil {
		fmt.Fprintf(env.Log, "%s: read %s\n", host.Name, strings.Join(read, ", "))
	}

	if host.noNode != "" {
		fmt.Fprintf(env.Log, "%s: has no containers to look at: %s\n", host.Name, host.noNode)
	}

	// A source of another kind can also tell of these, as the kernel's log does of a segfault.
	for _, other := range []source{kernelLog, unitLog, coreFolders} {
		reason := host.unreadable[other]

		if !slices.Contains(f.sources, other) && strings.HasSuffix(reason, sudoHint) {
			env.Warn(fmt.Sprintf("cannot read %s on %s: %s", other, host.Name, reason))
		}
	}

	readsLogs := slices.ContainsFunc(f.sources, func(needed source) bool { return host.read[needed] && (needed == kernelLog || needed == unitLog) })
	if readsLogs && host.lacksEarlierBoot {
		env.Warn(fmt.Sprintf("cannot read the logs of %s from before its reboot: they were not kept; a folder /var/log/journal makes systemd keep them", host.Name))
	}
}

func (f *findings) table() steps.Table {
	const mostRows = 200

	table := steps.Table{Title: "Crashes", Columns: []string{"Host", "Kind", "Into the run", "Times", "What"}}

	for i, next := range slices.Concat(f.counted, f.ignored) {
		if i >= mostRows {
			table.Omitted++

			continue
		}

		counts := i < len(f.counted)
		if !counts {
			next.text = "ignored: " + next.text
		}

		cells := []string{next.host, next.kind, plain.Duration(next.after), fmt.Sprint(max(next.times, 1)), next.text}
		table.Rows = append(table.Rows, steps.Row{Cells: cells, Bad: counts})
	}

	return table
}
