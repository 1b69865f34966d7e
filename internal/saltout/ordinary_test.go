package saltout

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLinesJudgesAsLineDoes(t *testing.T) {
	texts := []string{
		"", "ctl01:", "retcode:", "jid:", "result:", "_errors:", dashes, dashes, "ID: web", "Function: cmd.run", "Changes:   ",
		"Result: True", "Result: True", "Result: False", "Comment: done", "Started: 02:17:41.520113", "True", "False", "0", "2",
		"Failed:    0", "Failed:1", "Failed:    3", "Total states run:     4", "Minion did not return", "ERROR: no", "{", "}",
		"cmd_|-a_|-b_|-run:", "? cmd_|-a_|-b_|-run", ": result: true", "result: false", "Timed out after 5 seconds",
		"Executing run on ['ctl01']", "[ERROR   ] failed with return code: 1", "'a.b' is not available.",
	}
	indents := []int{0, 0, 2, 4, 4, 5, 6, 6, 8, 10, 14, 18}
	endings := []string{"\n", "\n", "\r\n"}

	random := rand.New(rand.NewPCG(1, 2))
	failed := 0

	const outputs = 20_000

	for range outputs {
		var output strings.Builder
		for range 1 + random.IntN(12) {
			output.WriteString(strings.Repeat(" ", indents[random.IntN(len(indents))]))
			output.WriteString(texts[random.IntN(len(texts))])
			output.WriteString(endings[random.IntN(len(endings))])
		}

		var byLine, atOnce Judge

		want := ""
		for line := range strings.Lines(output.String()) {
			if want == "" {
				want = byLine.Line([]byte(strings.TrimRight(line, "\r\n")), true)
			}
		}

		require.Equal(t, want, atOnce.Lines([]byte(output.String())), output.String())

		if want != "" {
			failed++
			continue
		}

		require.Equal(t, byLine.End(), atOnce.End(), output.String())
		require.Equal(t, byLine.Warnings(), atOnce.Warnings(), output.String())
	}

	require.Greater(t, failed, outputs/10)
	require.Less(t, failed, outputs*9/10)
}
