package remote

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAStreamLiesBetweenItsMarksHoweverItIsCut(t *testing.T) {
	const start, mark = "\x01start", "\x01mark"
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"x", "\n", "\x00", "\x01", "\x01m", "\x01mar", "\x01sta", " 7\n"}
	for range 2000 {
		var noise, output string
		for range random.IntN(8) {
			noise += pieces[random.IntN(len(pieces))]
			output += pieces[random.IntN(len(pieces))]
		}
		code := random.IntN(256)
		file := fmt.Appendf(nil, "%s%s%s%s %d\na daemon's noise", noise, start, output, mark, code)
		var got bytes.Buffer
		s := &stream{to: newGate(start, &got, io.Discard), endMark: []byte(mark)}
		for !s.ended {
			// The reply to the request brings the start again.
			if end := min(len(file), int(s.offset)+1+random.IntN(6)); random.IntN(4) == 0 {
				s.writeHead(file[:end])
			} else {
				_, _ = s.Write(file[s.offset:end])
			}
			require.NoError(t, s.failed)
		}
		require.Equal(t, []any{output, code}, []any{got.String(), s.code})
	}
}

func TestAReusedPidIsNotOfTheTree(t *testing.T) {
	row := func(pid, parent, session, since int) string {
		return fmt.Sprintf("%d (a) b) S %d 0 %d 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 %d 0\n", pid, parent, session, since)
	}
	table := row(1, 0, 1, 1) + row(50, 1, 50, 100) + row(51, 1, 50, 101) + row(52, 50, 52, 102) + row(60, 1, 60, 103)
	for since, want := range map[int64][]string{100: {"50", "51", "52"}, 90: nil} {
		living, err := newProcessTree(50, since).living(table)
		require.NoError(t, err)
		require.Equal(t, want, living)
	}
}
