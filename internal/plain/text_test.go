package plain_test

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/fixtures/seeded"
	"github.com/seatrial/seatrial/internal/plain"
)

// escapes is the grammar of ECMA-48, written another way.
var escapes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~]|)`)

func drawOutput(t *rapid.T) string {
	pieces := []string{"\x1b", "\x1b[", "\x1b]", "31", ";", "m", " ", "(", "\a", `\`, "\r", "\n", "é", "😀", "\xff", "\x00", "\u0085"}

	return strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
}

func TestTextIsWhatAReaderSees(t *testing.T) {
	assert.Equal(t, "Failed: 3\nok\n\uFFFD", plain.Text("\x1b]0;title\aFailed: \x1b[1;31m3\x1b(B\x1b[m\r\no\x00k\r\xff"))
}

func TestEscapesAreDroppedByTheirGrammar(t *testing.T) {
	seeded.Check(t, 3000, func(t *rapid.T) {
		output := drawOutput(t)
		want := escapes.ReplaceAllString(output, "")

		require.Equal(t, want, string(plain.AppendWithoutEscapes(nil, []byte(output))))
		require.Equal(t, plain.Text(want), plain.Text(output))
	})
}

func TestAStreamGivesTheSameText(t *testing.T) {
	seeded.Check(t, 1000, func(t *rapid.T) {
		output := drawOutput(t)

		text, err := io.ReadAll(plain.NewReader(iotest.OneByteReader(strings.NewReader(output))))
		require.NoError(t, err)
		require.Equal(t, plain.Text(output), string(text))
	})
}

func TestAStreamsErrorIsPassedOn(t *testing.T) {
	_, err := io.ReadAll(plain.NewReader(iotest.ErrReader(io.ErrClosedPipe)))
	assert.ErrorIs(t, err, io.ErrClosedPipe)
}
