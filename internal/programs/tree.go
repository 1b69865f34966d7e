package programs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Packages are Debian packages to unpack into a folder.
type Packages struct {
	// Names are what `apt-get install` takes, patterns included.
	Names []string
	// Standalone also takes the dependencies that this machine has, so that the folder can be a root.
	Standalone bool
	// Keep, if set, picks among all that apt would install.
	Keep func(name string) bool
}

var plannedPackage = regexp.MustCompile(`(?m)^Inst (\S+) `)

// Unpack fetches packages through the machine's apt sources and unpacks them into
// root, with a merged /usr. It runs none of their scripts.
func Unpack(ctx context.Context, progress io.Writer, root string, packages Packages) error {
	dir, err := os.MkdirTemp("", "seatrial-debs-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return (&installer{dir: dir, progress: progress}).unpack(ctx, root, packages)
}

func (in *installer) unpack(ctx context.Context, root string, packages Packages) error {
	debs, err := in.withLists(ctx, func() ([]string, error) { return in.downloadAll(ctx, packages) })
	if err != nil {
		return err
	}
	for _, name := range []string{"bin", "sbin", "lib", "lib64"} {
		if err := os.MkdirAll(filepath.Join(root, "usr", name), 0o755); err != nil {
			return err
		}
		if err := os.Symlink("usr/"+name, filepath.Join(root, name)); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for _, deb := range debs {
		group.Go(func() error {
			// dpkg -x would turn the links above into folders.
			const script = `dpkg-deb --fsys-tarfile "$0" | tar -x -C "$1" --keep-directory-symlink \
				--exclude=./usr/share/doc --exclude=./usr/share/man --exclude=./usr/share/locale`
			_, err := run(exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", script, deb, root))
			return err
		})
	}
	return group.Wait()
}

func (in *installer) downloadAll(ctx context.Context, packages Packages) ([]string, error) {
	args := []string{"install", "--simulate", "--no-install-recommends"}
	if packages.Standalone {
		// With no cache file named, the machine's is not rebuilt around this empty status.
		args = append(args, "-o", "Dir::State::Status=/dev/null", "-o", "Dir::Cache::pkgcache=")
	}
	plan, err := run(in.apt(ctx, append(args, packages.Names...)...))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, match := range plannedPackage.FindAllStringSubmatch(plan, -1) {
		if packages.Keep == nil || packages.Keep(match[1]) {
			names = append(names, match[1])
		}
	}
	return in.fetchDebs(ctx, names)
}

// installTree renames the tree into place, so one that is there is whole.
func (in *installer) installTree(ctx context.Context, t Tool) error {
	ctx, cancel := context.WithTimeout(ctx, timeForOneSource)
	defer cancel()
	stage := in.scratch("tree")
	if err := errors.Join(emptyDir(stage), os.MkdirAll(filepath.Join(stage, "etc"), 0o755)); err != nil {
		return err
	}
	if err := in.unpack(ctx, stage, Packages{Names: t.Tree}); err != nil {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	if err := errors.Join(os.RemoveAll(in.folder(t)), os.MkdirAll(filepath.Dir(in.stamp(t)), 0o755)); err != nil {
		return err
	}
	if err := os.Rename(stage, in.folder(t)); err != nil {
		return err
	}
	fmt.Fprintf(in.progress, "%s: from apt\n", t.Name)
	return os.WriteFile(in.stamp(t), []byte(t.pins()), 0o644)
}
