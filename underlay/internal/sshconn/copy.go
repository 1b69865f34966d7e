package sshconn

import (
	"errors"
	"io"
	"runtime"
	"sync"
	"weak"
)

const (
	smallestCopy = 8 << 10
	largestCopy  = 512 << 10
)

// ballast counts as live heap while a flood lasts, and is never written. The SSH library allocates each
// packet anew, and with a heap of a few MiB the collector would take a third of a flood's time.
type ballast [16 << 20]byte

var floods struct {
	sync.Mutex
	ballast weak.Pointer[ballast]
}

func sharedBallast() *ballast {
	floods.Lock()
	defer floods.Unlock()

	shared := floods.ballast.Value()
	if shared == nil {
		shared = new(ballast)
		floods.ballast = weak.Make(shared)
	}

	return shared
}

// growingCopy takes a session's output in pieces that grow for as long as they are filled. Each read of a channel
// costs a packet to the server, so a flood wants few of them, and a thousand idle sessions want small buffers.
type growingCopy struct{ io.Writer }

func (c growingCopy) ReadFrom(channel io.Reader) (int64, error) {
	var total int64

	buffer := make([]byte, smallestCopy)

	for {
		size, readErr := channel.Read(buffer)

		if size > 0 {
			if _, err := c.Write(buffer[:size]); err != nil {
				return total, err
			}
		}

		total += int64(size)

		if errors.Is(readErr, io.EOF) {
			return total, nil
		}

		if readErr != nil {
			return total, readErr
		}

		if size == len(buffer) && size < largestCopy {
			buffer = make([]byte, 2*size)

			if len(buffer) == largestCopy {
				defer runtime.KeepAlive(sharedBallast())
			}
		}
	}
}
