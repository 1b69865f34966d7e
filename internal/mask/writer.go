package mask

import "io"

// Writer hides secrets also where they are split between writes. It is not safe for concurrent use.
type Writer struct {
	set *Set
	to  io.Writer
	// held may be the start of a secret. Its first covered bytes end one that is hidden already.
	held    []byte
	covered int
	// inSecret is set when the last thing written was Hidden.
	inSecret bool
}

// Writer returns a masking writer. What may start a secret waits for more, or for Flush.
func (s *Set) Writer(to io.Writer) *Writer { return &Writer{set: s, to: to} }

func (w *Writer) Write(p []byte) (int, error) {
	data := p
	if len(w.held) > 0 {
		w.held = append(w.held, p...)
		data = w.held
	}

	return len(p), w.emit(data, true)
}

// Flush writes what was held back.
func (w *Writer) Flush() error { return w.emit(w.held, false) }

// emit writes as much of data as is decided, and holds the rest.
func (w *Writer) emit(data []byte, more bool) error {
	secrets, end := w.set.find(data, more)
	out := w.hide(data, secrets, end)

	var err error
	if len(out) > 0 {
		_, err = w.to.Write(out)
	}

	// Only now, since out may be a part of held.
	w.held = append(w.held[:0], data[end:]...)

	return err
}

// hide returns data up to end. Secrets that overlap or touch become one Hidden.
func (w *Writer) hide(data []byte, secrets []span, end int) []byte {
	var out []byte
	done := w.covered

	for _, secret := range secrets {
		if secret.from > done {
			out = append(out, data[done:secret.from]...)
			w.inSecret = false
		}
		if !w.inSecret {
			out = append(out, Hidden...)
			w.inSecret = true
		}
		done = max(done, secret.to)
	}

	w.covered = max(0, done-end)
	if done >= end {
		return out
	}

	w.inSecret = false
	if out == nil {
		return data[done:end]
	}

	return append(out, data[done:end]...)
}
