package bmc

import (
	"bytes"
	"errors"
	"net"
	"time"
)

const (
	largestPacket = 2 << 10
	queuedPackets = 64
)

// sharedSocket is a login's UDP socket. The library reads the answers to its requests from it, and never sees the console's packets.
type sharedSocket struct {
	net.Conn
	// answers is the library's end of a pipe, which gives its reads their deadlines.
	answers net.Conn
	console chan []byte
}

// socketDialer makes the library use a [sharedSocket].
type socketDialer struct{ last *sharedSocket }

func (d *socketDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.DialTimeout(network, address, logoutLimit)
	if err != nil {
		return nil, err
	}

	theirs, ours := net.Pipe()
	d.last = &sharedSocket{Conn: conn, answers: theirs, console: make(chan []byte, queuedPackets)}

	go d.last.sort(ours)

	return d.last, nil
}

// sort drops what nobody takes in time, as the network may.
func (s *sharedSocket) sort(library net.Conn) {
	answers := make(chan []byte, queuedPackets)
	defer close(answers)

	go func() {
		for answer := range answers {
			_, _ = library.Write(answer) // it fails only once the socket is closed
		}
	}()

	buffer := make([]byte, largestPacket)

	for {
		size, err := s.Conn.Read(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}

		if err != nil {
			continue // a port that is closed for now; the request times out
		}

		queue := answers
		if isConsolePacket(buffer[:size]) {
			queue = s.console
		}

		select {
		case queue <- bytes.Clone(buffer[:size]):
		default:
		}
	}
}

// isConsolePacket reads the two bytes after RMCP's header: the format RMCP+, and the payload type SOL.
func isConsolePacket(packet []byte) bool {
	return len(packet) > 5 && packet[4] == 6 && packet[5]&0x3f == 1
}

func (s *sharedSocket) Read(p []byte) (int, error)        { return s.answers.Read(p) }
func (s *sharedSocket) SetReadDeadline(t time.Time) error { return s.answers.SetReadDeadline(t) }
func (s *sharedSocket) SetDeadline(t time.Time) error     { return s.answers.SetReadDeadline(t) }

// SetWriteDeadline does nothing, since a datagram never waits, and the console writes too.
func (s *sharedSocket) SetWriteDeadline(time.Time) error { return nil }

func (s *sharedSocket) Close() error { return errors.Join(s.Conn.Close(), s.answers.Close()) }
