package folder

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"slices"

	"github.com/seatrial/seatrial/reports"
)

// casesOfStep matches in indented JSON, where no string holds a line's end.
var casesOfStep = regexp.MustCompile(`(?s)\n {6}"cases": \[\n.*?\n {6}\]`)

// writeResult writes indented JSON, but a suite's cases one to a line. They go out
// one by one, since all the text of a large suite would take several times its size in memory.
func writeResult(w io.Writer, result *reports.Result) error {
	outline := *result
	outline.Steps = slices.Clone(result.Steps)

	var suites [][]reports.TestCase

	for i, step := range outline.Steps {
		if len(step.Cases) > 0 {
			suites = append(suites, step.Cases)
			outline.Steps[i].Cases = step.Cases[:1]
		}
	}

	text, err := json.MarshalIndent(outline, "", "  ")
	if err != nil {
		return err
	}

	// It keeps its first error for Flush.
	out := bufio.NewWriter(w)

	for _, cases := range suites {
		at := casesOfStep.FindIndex(text)
		_, _ = out.Write(text[:at[0]])
		text = text[at[1]:]

		if err := writeCases(out, cases); err != nil {
			return err
		}
	}

	_, _ = out.Write(text)
	_ = out.WriteByte('\n')

	return out.Flush()
}

func writeCases(out *bufio.Writer, cases []reports.TestCase) error {
	var line bytes.Buffer

	encoder := json.NewEncoder(&line)
	lead := "\n      \"cases\": [\n        "

	for i := range cases {
		line.Reset()

		if err := encoder.Encode(&cases[i]); err != nil {
			return err
		}

		_, _ = out.WriteString(lead)
		_, _ = out.Write(bytes.TrimSpace(line.Bytes()))
		lead = ",\n        "
	}

	_, err := out.WriteString("\n      ]")

	return err
}
