package shell

import (
	"io"
	"sync"
)

// A smaller batch would cost more to hand over than to judge.
const batchSize = 1 << 20

// aside feeds a writer that cannot fail on another goroutine, so that a flood of
// output is judged while more of it is read and logged. It holds two batches at most.
type aside struct {
	to               io.Writer
	filling, writing []byte
	busy             sync.WaitGroup
}

func (a *aside) Write(p []byte) (int, error) {
	a.filling = append(a.filling, p...)
	if len(a.filling) < batchSize {
		return len(p), nil
	}

	a.busy.Wait()

	batch := a.filling
	a.filling = a.writing[:0]
	a.writing = batch
	a.busy.Go(func() { _, _ = a.to.Write(batch) })

	return len(p), nil
}

// drain returns once the writer has had everything.
func (a *aside) drain() {
	a.busy.Wait()

	_, _ = a.to.Write(a.filling)
	a.filling = nil
}
