package probe

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/wait"
)

func TestCloudInitResult(t *testing.T) {
	const failed = `{"v1": {"datasource": "NoCloud", "errors": ["runcmd exited 1"]}}`
	assert.NoError(t, judgeCloudInit(`{"v1": {"errors": []}}`, false))
	assert.NoError(t, judgeCloudInit(failed, true))
	err := judgeCloudInit(failed, false)
	assert.ErrorContains(t, err, "runcmd exited 1")
	assert.True(t, wait.IsFinal(err))
	for _, unfinished := range []string{"", "{}", `Please login as the user "debian"`, `{"v1": {`} {
		assert.ErrorContains(t, judgeCloudInit(unfinished, true), "expected cloud-init's result")
	}
}

func TestCloudInitIsAwaitedOnlyWhereItRuns(t *testing.T) {
	for files, want := range map[string]string{
		"cloud-init-generator.log":                                 "absent",
		"cloud-init-generator.log disabled":                        "absent",
		"cloud-init-generator.log enabled":                         "running",
		"cloud-init-generator.log status.json":                     "running",
		"status.json":                                              "running",
		"cloud-init-generator.log enabled status.json result.json": "result.json",
	} {
		dir := t.TempDir()

		for name := range strings.FieldsSeq(files) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o644))
		}

		script := "sleep() { :; }\n" + strings.Replace(cloudInitStatus, "/run/cloud-init", dir, 1)

		said, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output()
		require.NoError(t, err)
		assert.Equal(t, want, strings.TrimSpace(string(said)), files)
	}
}
