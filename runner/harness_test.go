package runner_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/files"
	"github.com/seatrial/seatrial/steps/inventory"
	"github.com/seatrial/seatrial/steps/machine"
	"github.com/seatrial/seatrial/steps/output"
	"github.com/seatrial/seatrial/steps/shell"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/local"
)

// world is a folder with a scenario, and what the probe steps in it have done.
type world struct {
	t   require.TestingT
	dir string
	// hosts is the driver "mortal".
	hosts *mortal

	mu sync.Mutex
	// calls counts each probe's tries, by "name@host"; order has them as they came.
	calls map[string]int
	order []string
}

// probe is a step that fails its first tries on a host, and that runs once for each try as a command does.
type probe struct {
	Name  string         `yaml:"name" short:"true"`
	Fails map[string]int `yaml:"fails"`
	// Lost names a host that cannot be reached once the step has begun.
	Lost string `yaml:"lost"`
	// GoesOn loses the host once, while its command runs.
	GoesOn bool `yaml:"goes_on"`
	world  *world
}

func (p *probe) Scope() steps.Scope  { return steps.EachHost }
func (p *probe) Review(steps.Review) {}
func (p *probe) Summary() string     { return p.Name }

func (p *probe) Run(_ context.Context, env *steps.Env) error {
	w, host := p.world, env.Hosts[0].Name
	if host == p.Lost {
		return &underlay.UnreachableError{Host: host, Err: errors.New("no route")}
	}
	w.mu.Lock()
	defer w.mu.Unlock()

	if p.GoesOn && w.calls["lost"] == 0 {
		w.calls["lost"]++

		return &underlay.UnreachableError{Host: host, Err: underlay.ErrStillRunning}
	}

	verdict, err := env.Remember("verdict", func() (string, error) {
		key := p.Name + "@" + host
		w.order = append(w.order, key)
		w.calls[key]++
		return fmt.Sprint(w.calls[key] > p.Fails[host]), nil
	})
	if err == nil && verdict != "true" {
		err = errors.New("the probe failed")
	}
	return err
}

// retrospect is a probe that, like crashes, judges the earlier steps too.
type retrospect struct {
	probe `yaml:",inline"`
}

func (*retrospect) LooksBack() {}

func newWorld(t require.TestingT, dir, scenario string) *world {
	w := &world{t: t, dir: dir, hosts: newMortal(), calls: map[string]int{}}
	w.write("s.yaml", scenario)
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

func (w *world) write(name, text string) {
	require.NoError(w.t, os.WriteFile(w.path(name), []byte(text), 0o644))
}

func (w *world) catalog() runner.Catalog {
	kind := steps.Kind{Key: "probe", New: func() steps.Action { return &probe{world: w} }}
	lookingBack := steps.Kind{Key: "retrospect", New: func() steps.Action { return &retrospect{probe{world: w}} }}

	return runner.Catalog{
		Kinds:   slices.Concat([]steps.Kind{kind}, shell.Kinds(), machine.Kinds(), files.Kinds(), inventory.Kinds(), output.Kinds(), []steps.Kind{lookingBack}),
		Drivers: map[string]underlay.Driver{"local": local.New(), "mortal": w.hosts, "folders": folders{local.New(), local.New().(underlay.Creator)}},
	}
}

func (w *world) options(options runner.Options) runner.Options {
	options.Dir, options.Home = w.path(cmp.Or(options.Dir, "out")), w.path("home")

	return runner.WithoutDiagnostics(options)
}

func (w *world) run(input runner.Input, options runner.Options) *reports.Result {
	input.Files = []string{w.path("s.yaml")}
	ending, err := w.catalog().Prepare(input, runner.ToRun).Run(context.Background(), w.options(options))
	require.NoError(w.t, err)
	return ending.Result
}

func (w *world) resume(force bool) (*reports.Result, error) {
	return w.resumeWith(runner.Options{}, force)
}

func (w *world) resumeWith(options runner.Options, force bool) (*reports.Result, error) {
	ending, err := w.catalog().Resume(context.Background(), w.options(options), force)
	if ending == nil {
		return nil, err
	}
	return ending.Result, err
}

// crashInto copies the world as a kill at this moment would leave it.
func (w *world) crashInto(dir string) *world {
	w.mu.Lock()
	defer w.mu.Unlock()
	require.NoError(w.t, os.CopyFS(dir, os.DirFS(w.dir)))
	return &world{t: w.t, dir: dir, hosts: w.hosts, calls: maps.Clone(w.calls)}
}

// statuses returns "id=status" for each action.
func statuses(result *reports.Result) []string {
	var all []string
	for _, step := range result.Steps {
		all = append(all, step.ID+"="+string(step.Status))
	}
	return all
}

// folders is the local driver with snapshots, which are copies of its hosts' folders.
type folders struct {
	underlay.Driver
	underlay.Creator
}

func (folders) CanSnapshot(context.Context, underlay.Site) error { return nil }

func (folders) Drop(_ context.Context, site underlay.Site, name string) error {
	return os.RemoveAll(site.Dir + "-" + name)
}

func (f folders) Snapshot(ctx context.Context, site underlay.Site, name string) error {
	return errors.Join(f.Drop(ctx, site, name), os.CopyFS(site.Dir+"-"+name, os.DirFS(site.Dir)))
}

func (folders) Revert(_ context.Context, site underlay.Site, name string) error {
	return errors.Join(os.RemoveAll(site.Dir), os.CopyFS(site.Dir, os.DirFS(site.Dir+"-"+name)))
}
