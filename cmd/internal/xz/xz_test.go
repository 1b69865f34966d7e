package xz

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/need"
)

// pack runs the real xz.
func pack(t *testing.T, content []byte, options string) []byte {
	t.Helper()

	command := exec.CommandContext(t.Context(), need.Tool(t, "xz"), strings.Fields(options)...)
	command.Stdin = bytes.NewReader(content)

	packed, err := command.Output()
	require.NoError(t, err, options)

	return packed
}

func unpack(packed []byte) ([]byte, error) {
	return io.ReadAll(NewReader(bytes.NewReader(packed), 64<<20))
}

// mixed returns text, runs, far repeats and noise, which xz stores unpacked, in pieces of up to longest bytes.
func mixed(size, longest int) []byte {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	content := []byte("x")

	for len(content) < size {
		piece := make([]byte, 1+random.IntN(longest))

		switch random.IntN(5) {
		case 0:
			_, _ = source.Read(piece)
		case 1:
			copy(piece, content[random.IntN(len(content)):])
		case 2:
			piece = bytes.Repeat([]byte("abc")[random.IntN(3):], len(piece)/3)
		default:
			text := piece[:0]
			for len(text) < len(piece) {
				text = fmt.Appendf(text, "port %d is %s\n", random.IntN(3000), []string{"up", "down"}[random.IntN(2)])
			}
		}

		content = append(content, piece...)
	}

	return content
}

func TestWhatXZPacksComesBack(t *testing.T) {
	// This is more than the output has room for, so the window moves.
	large := mixed(5<<20, 200_000)
	small := mixed(200_000, 3000)

	for options, content := range map[string][]byte{
		"-0":                                     large,
		"-9e --check=sha256":                     small,
		"-2 --check=crc32":                       nil,
		"-T2 -1 --block-size=50001 --check=none": small,
		"--lzma2=dict=4KiB,lc=0,lp=4,pb=4":       small,
		"--lzma2=dict=6KiB,lc=4,lp=0,pb=0":       small,
	} {
		packed := pack(t, content, options)

		found, err := unpack(slices.Concat(packed, make([]byte, 8), packed))
		require.NoError(t, err, options)
		assert.True(t, bytes.Equal(slices.Concat(content, content), found), options)
	}
}

func TestDamageNeverGivesOtherContent(t *testing.T) {
	content := mixed(3000, 200)
	packed := pack(t, content, "--lzma2=dict=4KiB")

	// One reader's memory serves all tries.
	shared := NewReader(nil, 0)

	try := func(damaged []byte) ([]byte, error) {
		r := NewReader(bytes.NewReader(damaged), 1<<20)
		r.lzma.output = shared.lzma.output
		shared = r

		return io.ReadAll(r)
	}

	for at := range packed {
		_, err := try(packed[:at])
		require.ErrorIs(t, err, io.ErrUnexpectedEOF, "cut at %d", at)

		for _, flipped := range []byte{0x01, 0x80} {
			damaged := slices.Clone(packed)
			damaged[at] ^= flipped

			if found, err := try(damaged); err == nil {
				require.Equal(t, content, found, "changed at %d", at)
			}
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	_, err := unpack(pack(t, []byte("x"), "--x86 --lzma2=preset=0"))
	require.ErrorContains(t, err, "another filter than LZMA2")

	_, err = io.ReadAll(NewReader(bytes.NewReader(pack(t, []byte("x"), "-2")), 1<<20))
	require.ErrorContains(t, err, "needs a window of more than 1 MiB")
}
