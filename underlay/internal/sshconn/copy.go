package sshconn

import (
	"errors"
	"io"
)

const (
	smallestCopy = 8 << 10
	largestCopy  = 512 << 10
)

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
		}
	}
}
