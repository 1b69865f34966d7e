//go:build linux

package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/seatrial/seatrial/internal/sh"
)

// maxHops is the kernel's limit on symbolic links in one path.
const maxHops = 40

// Tools is what a host needs of the machine to run the programs in some
// folders. All of it keeps its path, so links and run paths stay true.
type Tools struct {
	// Path holds the folders themselves.
	Path []string
	// Support holds the files that links in them lead to, and the library folders
	// beside both. They are bound only where the host does not see them anyway.
	Support []string
	// Links are the symbolic links on the way to the support, with their targets.
	Links map[string]string
}

// FindTools looks through folders of the machine. One that has a bin folder is
// a prefix, as conda makes them, and its bin goes on PATH too.
func FindTools(folders []string) (Tools, error) {
	tools := Tools{Links: map[string]string{}}
	for _, folder := range folders {
		if info, err := os.Stat(filepath.Join(folder, "bin")); err == nil && info.IsDir() {
			if err := tools.add(filepath.Join(folder, "bin")); err != nil {
				return tools, err
			}
		}
		if err := tools.add(folder); err != nil {
			return tools, err
		}
	}
	slices.Sort(tools.Support)
	tools.Support = slices.Compact(tools.Support)
	return tools, nil
}

func (t *Tools) add(given string) error {
	entries, err := os.ReadDir(given)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("sandbox.tools: expected a folder of programs: %w; for the shipped examples, `seatrial tools %s` fetches them", err, sh.Quote(given))
	}
	if err != nil {
		return fmt.Errorf("sandbox.tools: expected a folder of programs: %w", err)
	}
	absolute, err := filepath.Abs(given)
	if err != nil {
		return err
	}
	folder, ok := t.follow(absolute)
	if !ok || folder == "/" || strings.ContainsAny(folder, ":\n") {
		return fmt.Errorf("sandbox.tools: %q cannot be put on PATH", given)
	}
	t.Path = append(t.Path, folder)
	t.addLibraries(folder)
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			continue
		}
		if target, ok := t.follow(filepath.Join(folder, entry.Name())); ok {
			t.Support = append(t.Support, target)
			t.addLibraries(filepath.Dir(target))
		}
	}
	return nil
}

func (t *Tools) addLibraries(programs string) {
	for _, name := range []string{"lib", "lib64", "libexec"} {
		if path, ok := t.follow(filepath.Join(filepath.Dir(programs), name)); ok {
			t.Support = append(t.Support, path)
		}
	}
}

// follow resolves a path as the kernel would, and notes each link on the way.
func (t *Tools) follow(path string) (resolved string, ok bool) {
	resolved = "/"
	for rest, hops := strings.Split(path, "/"), 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if errors.Is(err, unix.EINVAL) {
			resolved = next
			continue
		}
		if hops++; err != nil || hops > maxHops {
			return "", false
		}
		t.Links[next] = target
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, true
}

func (b Boot) mountTools() error {
	// A mount point that an earlier boot left would pass for the thing itself.
	boundBefore := filepath.Join(machine, b.Disk, "bound")
	before, _ := os.ReadFile(boundBefore)
	paths := slices.Clone(b.Tools.Path)
	for _, path := range b.Tools.Support {
		if !exists(path) || slices.Contains(strings.Split(string(before), "\x00"), path) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	if err := os.WriteFile(boundBefore, []byte(strings.Join(paths, "\x00")), 0o600); err != nil {
		return err
	}
	var bound []string
	for _, path := range paths {
		if slices.ContainsFunc(bound, func(folder string) bool { return within(folder, path) }) {
			continue
		}
		if err := b.bindTool(path); err != nil {
			return err
		}
		bound = append(bound, path)
	}
	for _, link := range slices.Sorted(maps.Keys(b.Tools.Links)) {
		if !exists(link) {
			if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(b.Tools.Links[link], link)); err != nil {
				return err
			}
		}
	}
	return nil
}

// bindTool shows the host a file or folder, but not what is hidden below it.
func (b Boot) bindTool(path string) error {
	info, err := os.Stat(machine + path)
	if err != nil {
		return fmt.Errorf("sandbox.tools: %s is no longer on the machine", path)
	}
	if !info.IsDir() && !exists(path) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)); err != nil {
			return err
		}
	}
	if err := bindReadOnly(machine+path, path, 0); err != nil {
		return err
	}
	for _, hidden := range b.Hidden {
		info, err := os.Stat(hidden)
		switch {
		case err != nil || hidden == path || !within(path, hidden):
			continue
		case info.IsDir():
			err = mount("tmpfs", hidden, "tmpfs", inert|unix.MS_RDONLY, "")
		default:
			err = mount(os.DevNull, hidden, "", unix.MS_BIND, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
