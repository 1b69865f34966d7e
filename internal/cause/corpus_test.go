package cause_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/plain"
)

const saltSamples = "../../../shared/samples/real-salt"

// labelled is a real program's output, with a part of the line that explains it. testdata/README.md has the format.
type labelled struct{ name, program, fault, output, part string }

func readSet(t *testing.T, set string) []labelled {
	t.Helper()

	var logs []labelled

	for row := range strings.Lines(read(t, filepath.Join("testdata", set, "labels.tsv"))) {
		fields := strings.Split(strings.TrimSuffix(row, "\n")+"\t", "\t")
		one := labelled{name: fields[0], part: fields[1], fault: cmp.Or(fields[2], fields[0])}

		if strings.HasSuffix(one.name, ".log") {
			one.program, _, _ = strings.Cut(one.name, "-")
			one.output = read(t, filepath.Join("testdata", set, one.name))
		} else if !one.readSalt(t) {
			continue
		}

		logs = append(logs, one)
	}

	return logs
}

func read(t *testing.T, path string) string {
	t.Helper()

	text, err := os.ReadFile(path)
	require.NoError(t, err)

	return string(text)
}

// saltKey is what Salt prints ahead of a value.
var saltKey = regexp.MustCompile(`^(Comment: |stderr: |{?"[^"]+": )?"?`)

// readSalt reports whether the samples are there.
func (l *labelled) readSalt(t *testing.T) bool {
	t.Helper()

	stdout, err := os.ReadFile(filepath.Join(saltSamples, l.name+".stdout"))
	if err != nil {
		t.Logf("left out for want of the samples: %s", l.name)

		return false
	}

	stderr, _ := os.ReadFile(filepath.Join(saltSamples, l.name+".stderr")) // most have none

	l.program = "salt"
	l.output = string(stdout) + string(stderr)

	if strings.Contains(l.name, "-call-") { // it logs as it goes, and prints its result last
		l.output = string(stderr) + string(stdout)
	}

	number, err := strconv.Atoi(l.part)
	require.NoError(t, err)

	stream := stdout
	if number < 0 {
		stream = stderr
		number = -number
	}

	value := saltKey.ReplaceAllString(plain.Line(strings.Split(string(stream), "\n")[number-1], 200), "")
	l.part, _, _ = strings.Cut(value[:min(len(value), 40)], `"`)
	l.part, _, _ = strings.Cut(l.part, `\`)
	require.NotEmpty(t, l.part)

	return true
}

func TestLogsOfRealPrograms(t *testing.T) {
	sets, err := filepath.Glob("testdata/*/labels.tsv")
	require.NoError(t, err)
	require.NotEmpty(t, sets)

	for _, labels := range sets {
		set := filepath.Base(filepath.Dir(labels))

		t.Run(set, func(t *testing.T) {
			logs := readSet(t, set)
			right := 0
			faults := map[string]string{}

			for _, log := range logs {
				found := cause.Of(cause.Failure{Step: log.program, Message: badExit, Output: log.output}, cause.Hosts{"ctl01": true, "cmp01": true})

				if strings.Contains(found.Line, log.part) {
					right++
				} else {
					t.Logf("%s: expected the line with %q, found %q", log.name, log.part, found.Line)
				}

				key := log.program + found.Signature
				assert.Equal(t, cmp.Or(faults[key], log.fault), log.fault, "two faults share a signature")
				faults[key] = log.fault
			}

			t.Logf("%d of %d are right", right, len(logs))
			assert.GreaterOrEqual(t, len(logs), 30)
			assert.GreaterOrEqual(t, 10*right, 9*len(logs))
		})
	}
}
