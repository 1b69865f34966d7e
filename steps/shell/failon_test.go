package shell

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/saltout"
)

func TestWhichScriptsRunSalt(t *testing.T) {
	for _, script := range []string{
		"salt '*' test.ping", "cd /; salt-call state.apply", "set -e\n  salt-run jobs.active", "/usr/bin/salt x y", "x=$(salt a b)",
		"sudo -u deploy salt a b", "timeout 5m salt a b", "LANG=C salt a b", "if ! salt a b; then :; fi", "for i in 1; do salt a b; done",
		`bash -ec "salt a b"`, `ssh cfg01 'salt a b'`, "case $x in a) salt a b;; esac",
	} {
		assert.True(t, runsSalt.MatchString(script), script)
	}
	for _, script := range []string{"apt-get install salt", "ls /srv/salt ", "salt-key -L", "service salt-minion restart", "chown salt x", "echo basalt x"} {
		assert.False(t, runsSalt.MatchString(script), script)
	}
}

func scan(r *rule, output string, chunk int) bool {
	s := &scanner{rules: []*rule{r}}
	for piece := range slices.Chunk([]byte(output), chunk) {
		_, _ = s.Write(piece)
	}
	s.end()
	return r.found != ""
}

func TestTheTCPQAPresetIsExact(t *testing.T) {
	for output, fails := range map[string]bool{
		"ok\nFailed:    1\nok\n": true, "Failed: 0\n": false, "  Failed: 1\n": false, "\x1b[0;31mFailed:\x1b[0m 3\r\n": true,
		"[CRITICAL] x": true, " [CRITICAL] x": false, "a Fatal error": true, "fatal": false,
		"  Minion did not return. [No response]": true, "Minion did not return. [Not connected]": true, "Minion did not return.": false,
		"Salt request timed out": true, "No minions matched the target.": false, "Result: False": false,
	} {
		for _, chunk := range []int{1, 3, 4096} {
			assert.Equal(t, fails, scan(newRule(presetTCPQA, nil, nil), output, chunk), "%q in chunks of %d", output, chunk)
		}
	}
}

func TestAMatchIsFoundAnywhereInALongLine(t *testing.T) {
	for _, at := range []int{0, longestLine - 2, longestLine + 4094, 2*longestLine + 1} {
		output := strings.Repeat("x", at) + "BOOM" + strings.Repeat("x", longestLine)
		assert.True(t, scan(newRule("BOOM", regexp.MustCompile("BOOM"), nil), output, 4096), at)
	}
	document := `{"a": {"x_|-y": {"comment": "` + strings.Repeat("x", 2*longestLine) + `", "result": true}}, "b": ["no top file"]}`
	assert.True(t, scan(newRule(presetSalt, nil, &saltout.Judge{}), document, 4096))
	assert.False(t, scan(newRule(presetSalt, nil, &saltout.Judge{}), strings.Replace(document, `["no top file"]`, "true", 1), 4096))
}

func TestOutputThatIsJudgedAsideArrivesWholeAndInOrder(t *testing.T) {
	var sent, received bytes.Buffer
	feed := &aside{to: &received}

	for i := range 200_000 {
		fmt.Fprintln(io.MultiWriter(&sent, feed), i)
	}
	feed.drain()

	assert.True(t, bytes.Equal(sent.Bytes(), received.Bytes()))
}
