// Package walk visits the files of folders and archives. It reads an archive as a stream, once,
// writes nothing, and follows no link.
package walk

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// HeadSize is how much of a file [File.Head] holds.
const HeadSize = 64 << 10

// Name says where a file lies. An archive counts as a folder, and all separators are slashes.
type Name struct {
	// Start is the path that the walk was given, made absolute. Given is that path as it was written.
	Start, Given string
	// Inside leads from there to the file. It is empty if the file itself was given.
	Inside string
}

// Path returns the absolute path.
func (n Name) Path() string {
	if n.Inside == "" {
		return n.Start
	}

	return strings.TrimSuffix(n.Start, "/") + "/" + n.Inside
}

// String returns the path as the user knows it.
func (n Name) String() string { return path.Join(n.Given, n.Inside) }

func (n Name) child(name string) Name {
	if n.Inside != "" || name == "" {
		n.Inside = path.Join(n.Inside, name)
	} else {
		n.Inside = path.Clean(name) // which, unlike Join, copies nothing
	}

	return n
}

// File is a plain file, decompressed if it was compressed. It can be read only while it is visited.
type File struct {
	Name
	io.Reader
	// Head is the start of what Reader gives. A read overwrites it.
	Head []byte
}

// Walker is what to do with the files, and how far to go.
type Walker struct {
	// Wants is asked before a file of a folder or an archive is opened.
	Wants func(Name) bool
	Visit func(File) error
	// IgnoreLinks passes over a link that leads out, where it would be refused.
	IgnoreLinks bool
	// Largest, if set, replaces the usual limit on the bytes that one archive unpacks to.
	Largest int64

	// buffers holds one for each level of a nested file.
	buffers []*bufio.Reader
}

// ErrLinkOut is the refusal of a link, and ErrTooLarge that of an archive's size.
var (
	ErrLinkOut  = errors.New("a link leads out")
	ErrTooLarge = errors.New("it unpacks to more than its limit")
)

// Walk visits a file, or all that a folder or an archive holds.
func (w *Walker) Walk(ctx context.Context, given string) error {
	start, err := filepath.Abs(given)
	if err != nil {
		return err
	}

	info, err := os.Stat(given)
	if err != nil {
		return err
	}

	name := Name{Start: filepath.ToSlash(start), Given: filepath.ToSlash(given)}
	if !info.IsDir() {
		return w.readFile(ctx, given, name)
	}

	// With the separator, a link to a folder is entered too.
	return filepath.WalkDir(start+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}

		inside := name.child(filepath.ToSlash(strings.TrimPrefix(file[len(start):], string(filepath.Separator))))

		switch {
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			return w.checkLinkOnDisk(file, inside)
		case entry.Type().IsRegular() && w.Wants(inside):
			return w.readFile(ctx, file, inside)
		default:
			return nil
		}
	})
}

func (w *Walker) readFile(ctx context.Context, file string, name Name) error {
	opened, err := os.Open(file)
	if err != nil {
		return err
	}
	defer opened.Close()

	info, err := opened.Stat()
	if err != nil {
		return err
	}

	u := &unpacking{Walker: w, ctx: ctx, limit: w.limitFor(info.Size())}
	if info.Mode().IsRegular() {
		return u.readSeekable(opened, info.Size(), name)
	}

	return u.read(opened, name, 0)
}

func (w *Walker) checkLinkOnDisk(file string, name Name) error {
	target, err := os.Readlink(file)
	if err != nil {
		return err
	}

	target = filepath.ToSlash(target)
	if strings.HasPrefix(target, name.Start+"/") {
		return nil
	}

	return w.checkLink(name, path.Dir(name.Inside), target)
}

// checkLink judges a link by its text. from is the folder that it starts at, within its archive or the walk.
func (w *Walker) checkLink(name Name, from, target string) error {
	leadsOut := path.IsAbs(target) || hasDots(path.Join(from, target))
	if leadsOut && !w.IgnoreLinks {
		return &refusal{name, fmt.Errorf("%w, to %.200q", ErrLinkOut, target)}
	}

	return nil
}

func hasDots(name string) bool {
	return strings.Contains(name, "..") && slices.Contains(strings.Split(name, "/"), "..")
}

// refusal is an error that names its file.
type refusal struct {
	name Name
	why  error
}

func (r *refusal) Error() string { return fmt.Sprintf("%s: %v", r.name, r.why) }
func (r *refusal) Unwrap() error { return r.why }

// blame names the file, unless the error names one within it.
func blame(name Name, err error) error {
	if _, isNamed := errors.AsType[*refusal](err); err == nil || isNamed {
		return err
	}

	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut short")
	}

	return &refusal{name, err}
}
