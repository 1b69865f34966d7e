package journal

import "io"

// Tail shows a log as it grows. It is told how much was written, and reads that from the file.
type Tail struct {
	feed *Feed
	name string

	// These are under the feed's lock. unshown is what has been written and not yet taken.
	unshown                 span
	queued, started, closed bool

	// shown belongs to the feed's goroutine.
	shown io.WriteCloser
}

// Tail returns the way to show the log at a path under a name, or nil where output is not shown.
func (f *Feed) Tail(name, path string) *Tail {
	if f.output == nil {
		return nil
	}

	return &Tail{feed: f, name: name, unshown: span{path: path}}
}

// Grew says that the log holds so many more bytes.
func (t *Tail) Grew(bytes int) {
	t.update(func() { t.unshown.to += int64(bytes) })
}

// Close says that the log is complete.
func (t *Tail) Close() {
	t.update(func() { t.closed = true })
}

func (t *Tail) update(change func()) {
	if t == nil {
		return
	}

	t.feed.mu.Lock()
	defer t.feed.mu.Unlock()

	change()

	// A log that ends while the queue is full is not shown at all. The report has it.
	if t.queued || !t.started && t.feed.isFull() {
		return
	}

	t.queued = true
	t.started = true
	t.feed.add(&entry{tail: t})
}

func (t *Tail) take() (unshown span, closed bool) {
	t.feed.mu.Lock()
	defer t.feed.mu.Unlock()

	unshown = t.unshown
	t.unshown.from = t.unshown.to
	t.queued = false

	return unshown, t.closed
}

// deliver ignores errors, since a closed terminal must not end a deployment.
func (t *Tail) deliver() {
	unshown, closed := t.take()

	if t.shown == nil {
		t.shown = t.feed.output(t.name)
	}

	unshown.read(func(text io.Reader) { _, _ = io.Copy(advancing{t.shown, t.feed}, text) })

	if closed {
		_ = t.shown.Close()
	}
}

// advancing tells a waiting Flush that a long log is still being taken.
type advancing struct {
	to   io.Writer
	feed *Feed
}

func (a advancing) Write(p []byte) (int, error) {
	defer a.feed.advance()

	return a.to.Write(p)
}
