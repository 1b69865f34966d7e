// Package jsonl keeps append-only files of JSON lines that survive a crash.
package jsonl

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"
)

// A record is safe from the writer's death at once, and from a power cut after this long.
const syncDelay = time.Second

// File is open for appending. It is safe for concurrent use.
type File[T any] struct {
	mu      sync.Mutex
	file    *os.File
	pending *time.Timer
	// size counts the bytes of the whole lines in the file.
	size int64
	// unwritten holds the lines that the disk did not take. They go ahead of any later one, so the file has no gap.
	unwritten []byte
	// torn is set while the file ends in a part of them.
	torn bool
}

// Read hands over each whole line and returns their length. A last line that a
// crash has torn is left out.
func Read[T any](path string, each func(T) error) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	var whole int64
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return whole, nil
		} else if err != nil {
			return 0, err
		}
		var record T
		if err := json.Unmarshal(line, &record); err != nil {
			if _, end := lines.Peek(1); end != nil {
				return whole, nil
			}
			return 0, fmt.Errorf("%s:%d: expected a record, found %.40q: %w", path, number, line, err)
		}
		if err := each(record); err != nil {
			return 0, fmt.Errorf("%s:%d: %w", path, number, err)
		}
		whole += int64(len(line))
	}
}

// Open reads the file, or creates it, and drops a torn last line.
func Open[T any](path string, mode fs.FileMode, each func(T) error) (*File[T], error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, mode)
	if err != nil {
		return nil, err
	}
	whole, err := Read(path, each)
	if err == nil {
		err = file.Truncate(whole)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &File[T]{file: file, size: whole}, nil
}

// Append adds a record in one write. After an error the record is kept, and written with the next or at Close.
func (f *File[T]) Append(record T) error {
	line, err := json.Marshal(record)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pending == nil {
		f.pending = time.AfterFunc(syncDelay, func() {
			f.mu.Lock()
			f.pending = nil
			f.mu.Unlock()
			_ = f.file.Sync() // Close reports a failing disk
		})
	}

	f.unwritten = append(f.unwritten, line...)
	f.unwritten = append(f.unwritten, '\n')

	return f.flush()
}

// flush writes all that is unwritten, or nothing.
func (f *File[T]) flush() error {
	if f.torn {
		if err := f.file.Truncate(f.size); err != nil {
			return err
		}
	}

	_, err := f.file.Write(f.unwritten)
	f.torn = err != nil && f.file.Truncate(f.size) != nil

	if err != nil {
		return err
	}

	f.size += int64(len(f.unwritten))
	f.unwritten = nil

	return nil
}

// Size returns how many bytes of whole lines the file holds.
func (f *File[T]) Size() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()

	return f.size
}

// Close puts the file on disk.
func (f *File[T]) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pending != nil {
		f.pending.Stop()
	}

	return errors.Join(f.flush(), f.file.Sync(), f.file.Close())
}
