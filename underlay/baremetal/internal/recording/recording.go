// Package recording keeps the end of a serial console on disk, so that it outlives the process that hears it.
package recording

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/wait"
)

const (
	// A recording has at most two parts of this size: the current one, and the one before.
	partSize   = 4 << 20
	notePrefix = "[seatrial "

	followPause = 100 * time.Millisecond
	// followedBytes of what was printed before are shown to one who begins to follow.
	followedBytes = 2 << 10
)

// File is the path of a recording's current part.
type File string

func (f File) older() string      { return string(f) + ".older" }
func (f File) lock() *flock.Flock { return flock.New(string(f) + ".lock") }

// Exists reports whether a console was ever attached.
func (f File) Exists() bool {
	_, err := os.Stat(string(f))

	return err == nil
}

// IsLive reports whether a process is recording.
func (f File) IsLive() bool {
	lock := f.lock()
	defer lock.Close()

	idle, err := lock.TryRLock()

	return err == nil && !idle
}

// CopyTo writes all that is kept.
func (f File) CopyTo(to io.Writer) error {
	return errors.Join(copyPart(to, f.older()), copyPart(to, string(f)))
}

func copyPart(to io.Writer, path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}

	if err != nil {
		return err
	}
	defer file.Close()

	_, err = io.Copy(to, file)

	return err
}

// Follow writes what is recorded as it comes, until ctx or the recording ends.
func (f File) Follow(ctx context.Context, to io.Writer) error {
	var shown int64

	if info, err := os.Stat(string(f)); err == nil {
		shown = max(0, info.Size()-followedBytes)
	}

	for live := true; live; live = wait.Sleep(ctx, followPause) == nil && f.IsLive() {
		text, err := f.from(shown)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			shown = 0 // a new part has begun
			continue
		}

		if _, err := to.Write(text); err != nil {
			return err
		}

		shown += int64(len(text))
	}

	return nil
}

func (f File) from(offset int64) ([]byte, error) {
	file, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	defer file.Close()

	if info, err := file.Stat(); err == nil && info.Size() < offset {
		return nil, io.ErrUnexpectedEOF
	}

	return io.ReadAll(io.NewSectionReader(file, offset, partSize))
}

// IsNote reports whether a line is the recorder's, and not the machine's.
func IsNote(line string) bool { return strings.HasPrefix(line, notePrefix) }

// Writer adds to a recording.
type Writer struct {
	path File
	lock *flock.Flock
	// file is nil until something is written.
	file  *os.File
	size  int64
	begun bool
}

// Writer returns one that has opened nothing yet.
func (f File) Writer() *Writer { return &Writer{path: f, lock: f.lock()} }

// Claim reports whether the caller is the one to record.
func (w *Writer) Claim() bool {
	mine, err := w.lock.TryLock()

	return err == nil && mine
}

// Begun reports whether anything was written.
func (w *Writer) Begun() bool { return w.begun }

// Note adds a line of the recorder's own.
func (w *Writer) Note(text string) {
	_, _ = fmt.Fprintf(w, "\n%s%s] %s\n", notePrefix, time.Now().UTC().Format(time.TimeOnly), text) // the next output fails as well
}

func (w *Writer) Write(p []byte) (int, error) {
	w.begun = true

	if w.size+int64(len(p)) > partSize {
		if err := w.nextPart(); err != nil {
			return 0, err
		}
	}

	if w.file == nil {
		if err := w.open(); err != nil {
			return 0, err
		}
	}

	written, err := w.file.Write(p)
	w.size += int64(written)

	return written, err
}

func (w *Writer) open() (err error) {
	w.file, err = os.OpenFile(string(w.path), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}

	w.size, err = w.file.Seek(0, io.SeekEnd)

	return err
}

// nextPart drops the older part. The first line of what stays goes with it, since it may hold the end of a secret.
func (w *Writer) nextPart() error {
	_, err := os.Stat(w.path.older())
	dropsOutput := err == nil

	if err := w.closeFile(); err != nil {
		return err
	}

	if !dropsOutput {
		return os.Rename(string(w.path), w.path.older())
	}

	current, err := os.Open(string(w.path))
	if err != nil {
		return err
	}
	defer current.Close()

	rest := bufio.NewReader(current)
	_, _ = rest.ReadBytes('\n') // without a line's end nothing stays

	older, err := os.OpenFile(w.path.older(), os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}

	_, err = io.Copy(older, io.MultiReader(strings.NewReader(notePrefix+"…] earlier output was dropped\n"), rest))

	return errors.Join(err, older.Close(), os.Remove(string(w.path)))
}

func (w *Writer) closeFile() error {
	file := w.file
	w.file = nil
	w.size = 0

	if file == nil {
		return nil
	}

	return file.Close()
}

// Close lets another process record.
func (w *Writer) Close() error { return errors.Join(w.closeFile(), w.lock.Close()) }
