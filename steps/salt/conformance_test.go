package salt_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/shell"

	"github.com/seatrial/seatrial/fixtures/samples"
	"github.com/seatrial/seatrial/internal/sh"
)

// replay prints the recording that the file "sample" names, whatever it is asked.
const replay = `#!/bin/sh
cat >/dev/null
. "$RECORDS/sample"
cat "$stem.stdout"
[ ! -f "$stem.stderr" ] || cat "$stem.stderr" >&2
exit "$code"
`

// recording is a row of the samples' index.
type recording struct{ stem, kind, command, code, verdict string }

func recordings(t *testing.T) []recording {
	var all []recording
	for _, cells := range samples.Index(t, "real-salt", 40) {
		all = append(all, recording{strings.TrimSuffix(cells[0], ".stdout"), cells[2], cells[3], cells[4], cells[5]})
	}

	return all
}

// step returns the step that would have sent the recorded command.
func (r recording) step(t *testing.T) map[string]any {
	if r.kind == "cmd" {
		return map[string]any{"cmd": r.command, "hosts": "cfg1"}
	}

	words, err := shell.Fields(r.command, nil)
	require.NoError(t, err)

	call := map[string]any{}
	last := words[len(words)-1]

	if at := slices.Index(words, "-b"); at >= 0 {
		call["batch"] = words[at+1]
	}

	switch at := slices.Index(words, "-C"); {
	case at >= 0:
		call["target"] = words[at+1]
		call["function"] = words[at+2]
		call["args"] = words[at+3:]
	case slices.Contains(words, "event.send"):
		call["event"] = last
	default:
		call["orchestrate"] = last
	}

	return map[string]any{"salt": call}
}

func TestWhatRealSaltPrinted(t *testing.T) {
	dir := samples.Dir(t, "real-salt")
	all := recordings(t)

	l := newLab(t)
	for _, program := range []string{"salt", "salt-run", "salt-call"} {
		require.NoError(t, os.Chmod(l.Write("bin/"+program, replay), 0o755))
	}

	var steps strings.Builder
	for _, r := range all {
		choice := fmt.Sprintf("stem=%s code=%s", sh.Join(filepath.Join(dir, r.stem)), r.code)
		l.Write(r.stem, choice)

		step := r.step(t)
		step["skip_fail"] = true
		written, err := json.Marshal(step)
		require.NoError(t, err)

		fmt.Fprintf(&steps, "- {cmd: 'cp \"$RECORDS/%s\" \"$RECORDS/sample\"', hosts: cfg1}\n- %s\n", r.stem, written)
	}

	l.run(0, steps.String())
	results := l.Result("out").Steps

	messages := map[string]string{}
	for i, r := range all {
		result := results[2*i+1]
		messages[r.stem[:2]] = result.Message
		t.Log(r.stem, result.Status, result.Message, result.Warnings)

		if r.verdict == "unknown" {
			continue
		}

		assert.Equal(t, r.verdict != "fail", result.Status == "passed", "%s: %s", r.stem, result.Message)

		// Test mode has a warning of its own.
		if r.verdict != "fail" && !strings.Contains(r.command, "test=True") {
			assert.Equal(t, r.verdict == "warn", len(result.Warnings) > 0, "%s: %v", r.stem, result.Warnings)
		}
	}

	assert.Contains(t, messages["07"], "cmp001")
	assert.Contains(t, messages["25"], "ctl99")
	assert.True(t, strings.HasPrefix(messages["29"], "Salt could not write"), messages["29"])
	assert.Contains(t, messages["35"], "Salt did not tell which")
	assert.Contains(t, l.Run("check", "scenario.yaml").String(), "--static")
}
