package matrix_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/matrix"
)

func read(text string) (*matrix.Matrix, string) {
	problems := &diag.List{}
	read := matrix.Read(decode.TopKey("s.yaml", "matrix: "+text+"\n", "matrix", problems), problems)

	return read, problems.Error()
}

func TestCellsComeInTheFilesOrderAndKeepTheirSpelling(t *testing.T) {
	m, problems := read("{os: [noble, jammy], v: [24.10, 007, 3], debug: false, exclude: [{os: noble, v: [007, 3]}]}")
	require.Empty(t, problems)

	assert.Equal(t, []matrix.Cell{
		{"os=noble", "v=24.10", "debug=false"},
		{"os=jammy", "v=24.10", "debug=false"},
		{"os=jammy", "v=007", "debug=false"},
		{"os=jammy", "v=3", "debug=false"},
	}, m.Cells)
	assert.Equal(t, map[string]any{"os=noble": "noble", "os=jammy": "jammy", "v=24.10": "24.10", "v=007": "007", "v=3": 3, "debug=false": false}, m.Values)
}

func TestASlipInTheMatrixIsRefused(t *testing.T) {
	var many []string
	for i := range 20 {
		many = append(many, fmt.Sprint(i))
	}

	twenty := "[" + strings.Join(many, ", ") + "]"

	for text, want := range map[string]string{
		"":                                    "expected 1 to 16 keys",
		"[a, b]":                              "expected 1 to 16 keys",
		"{os: []}":                            "at least one value of os",
		"{os: [a, a]}":                        "os=a is listed twice",
		"{os: [a, null]}":                     "found one that is empty",
		`{os: ["a\nb"]}`:                      "on one line",
		"{include: [{os: a}]}":                "a list or a mapping",
		"{my-os: [a]}":                        "can name a variable",
		"{config: [a]}":                       "choose another key",
		"{os: [a], exclude: [{os: a}]}":       "leaves no cell",
		"{os: [a, b], exclude: [{}]}":         "give some keys a value",
		"{os: [a, b], exclude: [a]}":          "give some keys a value",
		"{os: [a, b], exclude: [{os: }]}":     "expected a value of os",
		"{os: [a, b], exclude: [{so: a}]}":    `one of the keys os, found "so"`,
		"{v: [1.10, 2], exclude: [{v: 1.1}]}": `one of 1.10, 2, found "1.1"`,

		"{a: " + twenty + ", b: " + twenty + "}":                    "at most 256 cells, found 400",
		"{a: " + twenty + ", b: " + twenty + ", c: " + twenty + "}": "4096 combinations",
	} {
		m, problems := read(text)
		assert.Nil(t, m, text)
		assert.Contains(t, problems, "s.yaml:1: matrix: ", text)
		assert.Contains(t, problems, want, text)
	}
}

func TestOnlyTakesAnyValueOfAKeyAndAllItsKeys(t *testing.T) {
	m, _ := read("{os: [a, b, c], v: [1, 2], exclude: [{os: c, v: 2}]}")

	assert.Equal(t, []matrix.Cell{{"os=a", "v=1"}, {"os=c", "v=1"}}, matrix.Pick(m.Cells, []string{"os=c", "v=1", "os=a"}))

	chosen, err := matrix.Choose(m.Cells, []string{"os=c"})
	require.NoError(t, err)
	assert.Equal(t, 4, chosen)

	for only, want := range map[string]string{
		"os=a":     "found 2; pick one, as with --only os=a --only v=1",
		"os":       "expected K=V",
		"so=a":     "a key of the matrix (os, v)",
		"os=d":     "one of a, b, c",
		"os=c v=2": "the matrix excludes it",
	} {
		_, err := matrix.Choose(m.Cells, strings.Fields(only))
		assert.ErrorContains(t, err, want)
	}
}
