package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/underlay"
)

// ErrCloudInit means that cloud-init has ended with errors.
var ErrCloudInit = errors.New("cloud-init failed")

// cloudInitStatus reads the file that `cloud-init status` goes by, which old
// releases have too. Starting Python for each look would slow the boot itself.
// Before 22.2 nothing marks it as disabled: its generator has run, and has not enabled it.
const cloudInitStatus = `run=/run/cloud-init
absent() { echo absent; exit; }
[ -d $run ] || command -v cloud-init >/dev/null || absent
[ ! -e $run/disabled ] || absent
[ ! -e $run/cloud-init-generator.log ] || [ -e $run/enabled ] || [ -e $run/status.json ] || absent
for try in 1 2 3 4 5 6 7 8 9 10; do
	[ -s $run/result.json ] && exec cat $run/result.json
	sleep 1
done
echo running`

// CloudInit returns no error once cloud-init has ended well, or if the host has none.
func CloudInit(ctx context.Context, transport underlay.Transport, ignoreErrors bool) (present bool, err error) {
	output, err := Output(ctx, transport, cloudInitStatus, "")
	if err != nil {
		return false, err
	}

	switch strings.TrimSpace(output) {
	case "absent":
		return false, nil
	case "running":
		return true, errors.New("SSH answers, but cloud-init is still running")
	default:
		return true, judgeCloudInit(output, ignoreErrors)
	}
}

// judgeCloudInit reads cloud-init's result.json.
func judgeCloudInit(output string, ignoreErrors bool) error {
	var result struct{ V1 *struct{ Errors []string } }
	if err := json.Unmarshal([]byte(output), &result); err != nil || result.V1 == nil {
		return fmt.Errorf("expected cloud-init's result, found %.200q", output)
	}

	if len(result.V1.Errors) > 0 && !ignoreErrors {
		return wait.Final(fmt.Errorf("%w: %s; `cloud_init: {ignore_errors: true}` goes on anyway", ErrCloudInit, strings.Join(result.V1.Errors, "; ")))
	}
	return nil
}
