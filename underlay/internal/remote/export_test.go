package remote

import (
	"strings"
	"testing"
)

// HideProc has agents find no /proc, as on macOS. The test must not be parallel.
func HideProc(t *testing.T) {
	original := agentFunctions
	agentFunctions = strings.NewReplacer("/proc/self", "/none/self", `"/proc/$`, `"/none/$`).Replace(original)
	t.Cleanup(func() { agentFunctions = original })
}
