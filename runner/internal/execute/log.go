package execute

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/runner/internal/journal"
)

// So much of a failed try's output goes into the journal.
const (
	outputBytes = 4 << 10
	outputLines = 40
)

// Output goes to the file once there is this much, or after this long, since small writes are slow.
const (
	gatherUpTo = 16 << 10
	writeDelay = 50 * time.Millisecond
)

// subject is what a try's output is shown under.
func (t try) subject() string { return cmp.Or(t.host, t.node.Kind.Key) }

// logName is relative to the run's folder. A group has no log.
func (t try) logName() string {
	if t.node.Group {
		return ""
	}

	name := "logs/" + t.key + "-" + filename.Safe(t.subject())
	if t.serial > 1 {
		name += fmt.Sprintf("-try%d", t.serial)
	}

	return name + ".log"
}

// tryLog masks a try's output ahead of the file, the console and the reports.
type tryLog struct {
	secrets *mask.Set

	mu      sync.Mutex
	file    logFile
	streams []*mask.Writer
	// flusher is set while a write to the file is due.
	flusher *time.Timer
	closed  bool
}

// logFile takes masked output. After an error it only keeps the end, so that the command is not disturbed.
type logFile struct {
	file  *os.File
	err   error
	last  *tail.Buffer
	shown *journal.Tail
	// gathered has not been written yet.
	gathered []byte
}

// openLog starts the file anew, since a try that attaches again gets its whole output again.
func (e *Executor) openLog(next try) *tryLog {
	path := filepath.Join(e.Dir, next.logName())
	file, err := os.Create(path)

	return &tryLog{
		secrets: e.Plan().Secrets,
		file:    logFile{file: file, err: err, last: tail.New(outputBytes), shown: e.Feed.Tail(next.subject(), path)},
	}
}

func (f *logFile) Write(p []byte) (int, error) {
	if len(f.gathered)+len(p) < gatherUpTo {
		f.gathered = append(f.gathered, p...)
		return len(p), nil
	}

	f.flush()
	f.store(p)

	return len(p), nil
}

func (f *logFile) flush() {
	f.store(f.gathered)
	f.gathered = f.gathered[:0]
}

func (f *logFile) store(output []byte) {
	if len(output) == 0 {
		return
	}

	if f.err == nil {
		var written int

		written, f.err = f.file.Write(output)
		f.shown.Grew(written)
	}

	_, _ = f.last.Write(output) // it is memory
}

// stream returns a way into the log. Each has a mask of its own, so that another cannot cut a secret in two.
func (l *tryLog) stream() io.Writer {
	l.mu.Lock()
	defer l.mu.Unlock()

	masked := l.secrets.Writer(&l.file)
	l.streams = append(l.streams, masked)

	return logStream{log: l, masked: masked}
}

type logStream struct {
	log    *tryLog
	masked *mask.Writer
}

func (s logStream) Write(p []byte) (int, error) {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()

	if s.log.closed {
		return 0, os.ErrClosed
	}

	if s.log.flusher == nil {
		s.log.flusher = time.AfterFunc(writeDelay, s.log.flushLate)
	}

	return s.masked.Write(p)
}

func (l *tryLog) flushLate() {
	l.mu.Lock()
	defer l.mu.Unlock()

	l.flusher = nil
	l.file.flush()
}

// close says why the file does not hold all of the output.
func (l *tryLog) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()

	l.closed = true

	for _, stream := range l.streams {
		_ = stream.Flush() // the file keeps its own error
	}

	if l.flusher != nil {
		l.flusher.Stop()
	}

	l.file.flush()
	l.file.shown.Close()

	if l.file.file == nil {
		return l.file.err
	}

	return errors.Join(l.file.err, l.file.file.Close())
}

// lastOutput starts at a whole line, where there is one.
func (l *tryLog) lastOutput() string {
	text := l.file.last.String()

	if _, rest, _ := strings.Cut(text, "\n"); len(text) == outputBytes && rest != "" {
		text = rest
	}

	return plain.LastLines(text, outputLines)
}
