package hypervisor

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
)

// A packet of libvirt's protocol starts with seven numbers: its length, program, version, procedure, type, serial and status.
const (
	headerSize    = 28
	largestPacket = 32<<20 + headerSize
	streamType    = 3
)

// endsOnce drops what libvirtd sends of a stream after its end, as when it tells of the end twice.
// The library has stopped listening by then, and would hang for good on such a packet, whatever its context.
type endsOnce struct {
	net.Conn
	// ended holds the serials of those streams.
	ended  map[uint32]bool
	unread []byte
}

func newEndsOnce(wire net.Conn) *endsOnce { return &endsOnce{Conn: wire, ended: map[uint32]bool{}} }

func (c *endsOnce) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		packet, err := c.readPacket()
		if err != nil {
			return 0, err
		}

		if c.admits(packet) {
			c.unread = packet
		}
	}

	size := copy(p, c.unread)
	c.unread = c.unread[size:]

	return size, nil
}

func (c *endsOnce) readPacket() ([]byte, error) {
	var length [4]byte
	if _, err := io.ReadFull(c.Conn, length[:]); err != nil {
		return nil, err
	}

	size := binary.BigEndian.Uint32(length[:])
	if size < headerSize || size > largestPacket {
		return nil, fmt.Errorf("expected a packet of libvirt's, found one of %d bytes", size)
	}

	packet := make([]byte, size)
	copy(packet, length[:])

	_, err := io.ReadFull(c.Conn, packet[len(length):])

	return packet, err
}

func (c *endsOnce) admits(packet []byte) bool {
	kind := binary.BigEndian.Uint32(packet[16:])
	serial := binary.BigEndian.Uint32(packet[20:])

	if kind != streamType {
		return true
	}

	if c.ended[serial] {
		return false
	}

	if len(packet) == headerSize {
		c.ended[serial] = true
	}

	return true
}
