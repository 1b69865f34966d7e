package programs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const timeForOneSource = 20 * time.Minute

// errNotOffered means that a source does not have a tool, or is not on this machine.
var errNotOffered = errors.New("not offered")

// Install puts the tools into dir, which is an absolute path. It skips what is
// there, goes on after a failure, and may run in several processes at once.
func Install(ctx context.Context, progress io.Writer, dir string, wanted []Tool) error {
	return (&installer{dir: dir, progress: progress}).install(ctx, wanted)
}

// CheckFolder refuses a folder that holds somebody's own files, which [Install] might replace or remove.
func CheckFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}

	own := []string{"bin", "cni", "done", "lock", "root", "scratch", "stage"}
	onlyOwn := !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !slices.Contains(own, entry.Name()) })
	begun := exists(filepath.Join(dir, "lock")) && (onlyOwn || exists(filepath.Join(dir, "done")))

	if len(entries) > 0 && !begun {
		return fmt.Errorf("%s: expected a new or empty folder, or one of fetched programs, found %s in it", dir, entries[0].Name())
	}

	return nil
}

// Installed returns the folder of a tool in dir, and whether the tool is there.
func Installed(dir string, t Tool) (string, bool) {
	in := installer{dir: dir}

	return in.folder(t), in.has(t)
}

type installer struct {
	dir      string
	progress io.Writer
	// privateLists is set once apt has package lists of our own.
	privateLists bool
}

// source is a place that has tools. fetch puts each program into stage, under its own name.
type source struct {
	name  string
	fetch func(ctx context.Context, t Tool, stage string) error
}

func (in *installer) install(ctx context.Context, wanted []Tool) error {
	if !slices.ContainsFunc(wanted, func(t Tool) bool { return !in.has(t) }) {
		return nil
	}
	if err := os.MkdirAll(in.dir, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(in.dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another run to leave %s: %w", in.dir, err)
	}
	defer lock.Close()
	defer os.RemoveAll(in.scratch())
	var failures []error
	for _, t := range wanted {
		if !in.has(t) {
			failures = append(failures, in.installOne(ctx, t))
		}
	}
	return errors.Join(failures...)
}

func (in *installer) installOne(ctx context.Context, t Tool) error {
	if t.Tree != nil {
		return in.installTree(ctx, t)
	}
	failures := []error{fmt.Errorf("no source has %s (%s)", t.Name, strings.Join(t.Programs, ", "))}
	for _, from := range []source{
		{"this machine", in.fromMachine},
		{"conda-forge", in.fromConda},
		{"apt", in.fromApt},
		{"its makers' release", in.fromRelease},
		{"go install", in.fromGo},
	} {
		err := in.try(ctx, t, from)
		switch {
		case err == nil:
			fmt.Fprintf(in.progress, "%s: from %s\n", t.Name, from.name)
			return nil
		case ctx.Err() != nil:
			return fmt.Errorf("%s: %w", t.Name, context.Cause(ctx))
		case !errors.Is(err, errNotOffered):
			failures = append(failures, fmt.Errorf("  %s: %w", from.name, err))
		}
	}
	return errors.Join(failures...)
}

// try stages a tool beside its folder, so that relative paths hold for the
// check, and only then renames it in: a program that is in place is whole.
func (in *installer) try(ctx context.Context, t Tool, from source) error {
	ctx, cancel := context.WithTimeout(ctx, timeForOneSource)
	defer cancel()
	stage := filepath.Join(in.dir, "stage")
	defer os.RemoveAll(stage)
	if err := errors.Join(emptyDir(stage), os.MkdirAll(in.scratch(), 0o755)); err != nil {
		return err
	}
	if err := from.fetch(ctx, t, stage); err != nil {
		return err
	}
	for _, program := range t.Programs {
		if !exists(filepath.Join(stage, program)) {
			return fmt.Errorf("it lacks %s", program)
		}
	}
	if t.Check != nil {
		if err := t.Check(ctx, filepath.Join(stage, t.Programs[0])); err != nil {
			return err
		}
	}
	if err := errors.Join(os.MkdirAll(in.folder(t), 0o755), os.MkdirAll(filepath.Dir(in.stamp(t)), 0o755)); err != nil {
		return err
	}
	for _, program := range t.Programs {
		if err := os.Rename(filepath.Join(stage, program), filepath.Join(in.folder(t), program)); err != nil {
			return err
		}
	}
	return os.WriteFile(in.stamp(t), []byte(t.pins()), 0o644)
}

func (in *installer) has(t Tool) bool {
	stamp, _ := os.ReadFile(in.stamp(t))
	return string(stamp) == t.pins() && exists(in.folder(t)) && !slices.ContainsFunc(t.Programs, func(program string) bool {
		return !exists(filepath.Join(in.folder(t), program))
	})
}

// pins changes when the catalogue asks for another version.
func (t Tool) pins() string {
	if t.Tree != nil {
		return fmt.Sprintln(t.Tree)
	}
	return fmt.Sprintln(t.Conda, t.Deb, t.Releases, t.GoModule)
}

func (in *installer) folder(t Tool) string { return filepath.Join(in.dir, cmp.Or(t.Folder, "bin")) }
func (in *installer) stamp(t Tool) string  { return filepath.Join(in.dir, "done", t.Name) }

func (in *installer) scratch(names ...string) string {
	return filepath.Join(in.dir, "scratch", filepath.Join(names...))
}

func emptyDir(dir string) error { return errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)) }
