package gate_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cmd/benchreports/madeup"
	"github.com/seatrial/seatrial/internal/events"
)

func ofFile(place, text string, check events.Status) madeup.Run {
	made := run(events.Passed, check)
	made.File = place
	made.FileDigest = text

	return made
}

func TestAPassOfOneFileDoesNotStandInForAnother(t *testing.T) {
	failure := ofFile("a/s.yaml", "1", events.Failed)

	for name, test := range map[string]struct {
		policy string
		later  []madeup.Run
		blocks string
	}{
		"another file":           {plainPolicy, []madeup.Run{ofFile("b/s.yaml", "2", events.Passed)}, "failed"},
		"the file, edited":       {plainPolicy, []madeup.Run{ofFile("a/s.yaml", "2", events.Passed)}, ""},
		"the file, moved":        {plainPolicy, []madeup.Run{ofFile("b/s.yaml", "1", events.Passed)}, ""},
		"edited, and then moved": {plainPolicy, []madeup.Run{ofFile("a/s.yaml", "2", events.Passed), ofFile("b/s.yaml", "2", events.Passed)}, ""},
		"both have passed":       {plainPolicy, []madeup.Run{ofFile("a/s.yaml", "3", events.Passed), ofFile("b/s.yaml", "2", events.Passed)}, ""},
		"the other is history":   {plainPolicy + "max_age: 90m\n", []madeup.Run{ofFile("b/s.yaml", "2", events.Passed)}, ""},
	} {
		kinds, reasons := blocks(t, test.policy, store(t, append([]madeup.Run{failure}, test.later...)...), nil)

		assert.Equal(t, test.blocks, kinds, "%s: %s", name, reasons)
	}

	kinds, _ := blocks(t, plainPolicy, store(t, run(events.Passed, events.Failed), ofFile("b/s.yaml", "2", events.Passed)), nil)
	assert.Empty(t, kinds, "a run of the first release names no file")
}

func TestADamagedLatestRunLetsNoOlderPassThrough(t *testing.T) {
	files := []string{"events.jsonl", "result.json"}

	for name, damage := range map[string]func(dir string){
		"a dead link": func(dir string) {
			require.NoError(t, os.RemoveAll(dir))
			require.NoError(t, os.Symlink(dir+"-unmounted", dir))
		},
		"compressed": func(dir string) {
			for _, file := range files {
				require.NoError(t, os.Rename(filepath.Join(dir, file), filepath.Join(dir, file+".gz")))
			}
		},
		"only its logs": func(dir string) {
			for _, file := range files {
				require.NoError(t, os.Remove(filepath.Join(dir, file)))
			}

			require.NoError(t, os.Mkdir(filepath.Join(dir, "diagnostics"), 0o755))
		},
	} {
		dir := store(t, good(), run(events.Passed, events.Failed))
		damage(filepath.Join(dir, "2"))

		kinds, _ := blocks(t, plainPolicy, dir, nil)
		assert.Equal(t, "unreadable", kinds, name)
	}
}

func TestAllowingEditsCoversTheResumeOfAnEditedRunOnly(t *testing.T) {
	const policy = "require: [{scenario: deploy, allow: [edited]}]\n"

	with := func(caveats ...string) string {
		kinds, _ := blocks(t, policy, store(t, good(func(made *madeup.Run) { made.Caveats = caveats })), nil)

		return kinds
	}

	assert.Empty(t, with("edited", "resumed"))
	assert.Equal(t, "caveat", with("resumed"))
}
