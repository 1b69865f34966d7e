package probe

import (
	"testing"

	"github.com/stretchr/testify/assert"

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
