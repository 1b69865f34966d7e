package hypervisor

import (
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func packetOf(kind, serial uint32, payload string) (packet []byte) {
	for _, number := range []uint32{uint32(headerSize + len(payload)), 0x20008086, 1, 209, kind, serial, 2} {
		packet = binary.BigEndian.AppendUint32(packet, number)
	}

	return append(packet, payload...)
}

func TestAStreamEndsOnce(t *testing.T) {
	const replyType = 1

	first := slices.Concat(packetOf(replyType, 7, ""), packetOf(streamType, 7, "a log"), packetOf(streamType, 7, ""))
	second := slices.Concat(packetOf(replyType, 8, ""), packetOf(streamType, 8, "another"), packetOf(streamType, 8, ""))

	ours, theirs := net.Pipe()

	go func() {
		defer theirs.Close()

		for piece := range slices.Chunk(slices.Concat(first, packetOf(streamType, 7, ""), second), 5) {
			_, _ = theirs.Write(piece)
		}
	}()

	passed, err := io.ReadAll(newEndsOnce(ours))
	require.NoError(t, err)
	assert.Equal(t, slices.Concat(first, second), passed)
}
