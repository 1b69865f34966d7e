package cause_test

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/events"
)

const badExit = "exit code 1, expected 0"

var hosts = cause.Hosts{"ctl01": true, "cmp002": true, "db": true}

// outputs has what is expected, by the output.
var outputs = map[string]string{
	"":                                   "",
	"one\n\x1b[31mtwo\x1b[0m\n\n-----\n": "two",
	"rm: cannot remove 'x': No such file or directory\ninstalling\ncurl: (7) Failed to connect": "curl: (7) Failed to connect",
	"cp: cannot stat 'a': No such file or directory\nERROR: the deployment failed":              "cp: cannot stat 'a': No such file or directory",
	"E: Could not get lock /x\nN: Be aware\nE: Unable to acquire the lock":                      "E: Could not get lock /x",
	"etcd is inactive\nWARNING: cannot read the cache\n0 errors":                                "etcd is inactive",
	"+ test -e /etc/x\n":                            "+ test -e /etc/x",
	"Data failed to compile:\n-----\n  no top file": "Data failed to compile: no top file",
	"Mar  1 02:00:01 db etcd[7]: open /d: permission denied\nMar  1 02:00:01 db systemd[1]: Failed to start etcd.": "Mar 1 02:00:01 db etcd[7]: open /d: permission denied",

	"error: the disk is full\n" + strings.Repeat("removing a file\n", 300): "error: the disk is full",

	"Traceback (most recent call last):\n  File \"a\", line 1\nKeyError: 'a'\nError: the next command broke": "Error: the next command broke",

	"TASK [a] **\nfatal: [db]: FAILED! => {\"msg\": \"real\"}\nTASK [b] **\nfatal: [x]: FAILED! => {\"msg\": \"no matter\"}\n...ignoring": "fatal: [db]: FAILED! => real",

	`fatal: [db]: FAILED! => {"module_stderr": "Shared connection to 127.0.0.1 closed.\r\n", "module_stdout": "/bin/sh: 1: sudo: not found\r\n", "msg": "MODULE FAILURE"}`: "fatal: [db]: FAILED! => /bin/sh: 1: sudo: not found",

	"--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/b (0.00s)\n        a_test.go:3: starting\n        a_test.go:4: got 1, want 2\nFAIL": "a_test.go:4: got 1, want 2",

	`{"db": {"b": {"result": false, "comment": "One or more requisite failed", "__run_num__": 0}, "a": {"result": false, "comment": "no source", "__run_num__": 1}}}`: "no source",
}

func TestTheLineThatExplainsAFailure(t *testing.T) {
	for output, want := range outputs {
		assert.Equal(t, want, cause.Pick(output).Line, output)
	}
}

func TestAFindingOutranksTheOutput(t *testing.T) {
	for message, want := range map[string]string{
		badExit:                          "error: no disk",
		"exit code 0, expected 1":        "exit code 0, expected 1",
		"expected status 200, found 503": "expected status 200, found 503",
		"db: a: no source\ndb: b: other": "db: a: no source",
		"0 of 1 ready\n  deployment web: wants 2\n    pod web-1: no image\n  deployment api: wants 1": "pod web-1: no image",
	} {
		assert.Equal(t, want, cause.Of(cause.Failure{Message: message, Output: "error: no disk"}, hosts).Line)
	}

	assert.Nil(t, cause.Of(cause.Failure{}, hosts))
}

func signature(output string) string {
	return cause.Of(cause.Failure{Message: badExit, Output: output}, hosts).Signature
}

func TestOneFaultHasOneSignature(t *testing.T) {
	for _, pair := range [][2]string{
		{"Mar  1 02:00:01 ctl01 etcd[71]: no leader", "Dec 24 23:59:59 other etcd[40211]: no leader"},
		{"2026-03-01T02:00:01.5Z lost at Mon, 1 Mar 2026 02:00:01", "2027-12-24T23:59:59+01:00 lost at Fri, 24 Dec 2027 23:59:59"},
		{"dial tcp 10.0.0.1:2379: refused", "dial tcp [fd00::2]:2379: refused"},
		{"read 10.0.0.1:40112->10.0.0.2:443: reset", "read 10.0.9.11:51000->10.0.9.12:443: reset"},
		{"Connection closed by 127.0.0.1 port 41234", "Connection closed by 127.0.0.1 port 52011"},
		{"ctl01.lab is down, as is etcd-ctl01", "db.lab is down, as is etcd-cmp002"},
		{"pod web-5d8f7c9b6d-x2x9k is gone", "pod web-7f6bc4d9c-mnpqr is gone"},
		{"request 0f8fad5b-d9cb-469f-a165-70867728950e at 0xc000123", "request 7c9e6679-7425-40de-944b-e07fc1f90ae7 at 0xc0009ff"},
		{"container 3f4a9c1be2d0 of 52:54:00:ab:cd:ef died", "container b81d77e0aa4c of 52:54:00:12:34:56 died"},
		{"cannot open /tmp/tmp.Xa8bQz/conf", "cannot open /tmp/tmp.pLmNoP/conf"},
		{"build 99 of app_1.2.99.deb is broken after 59s", "build 417 of app_1.3.417.deb is broken after 1m2.5s"},
		{"1 pod is stuck, 900 MiB free", "12 pods is stuck, 1.2 GiB free"},
		{"no agent on ctl01", "no agent on ctl01, db, cmp002 and 40 more"},
		{"on network data: ctl01 and db do not reach each other", "on network data: nothing reaches db, and it reaches nothing"},
		{
			"on network data: 1500 bytes pass and 9000 do not; at that size ctl01 does not reach db",
			"on network data: small packets pass and 9000 bytes do not; at that size nothing is reached from db",
		},
		{`fatal: [web]: FAILED! => {"msg": "no"}`, `fatal: [api]: FAILED! => {"msg": "no", "delta": "0:01"}`},
	} {
		assert.Equal(t, signature(pair[0]), signature(pair[1]), "%s\n%s", hosts.Normalize(pair[0]), hosts.Normalize(pair[1]))
	}
}

func TestTwoFaultsHaveTwoSignatures(t *testing.T) {
	const nilPointer = "panic: nil pointer\n\ngoroutine 1 [running]:\n"

	for _, pair := range [][2]string{
		{"ntp.service failed", "etcd.service failed"},
		{"dial tcp 10.0.0.1:2379: refused", "dial tcp 10.0.0.1:5432: refused"},
		{"curl: The URL returned error: 404", "curl: The URL returned error: 503"},
		{"code=exited, status=1", "code=exited, status=203"},
		{"connect to db port 22: refused", "connect to db port 830: refused"},
		{"eth0 has no carrier", "eth1 has no carrier"},
		{"on network data: nothing reaches db", "on network admin: nothing reaches db"},
		{"on network data: nothing reaches db", "on network data: 1500 bytes pass and 9000 do not; at that size nothing reaches db"},
		{"no such file /tmp/a.conf", "no such file /tmp/b.conf"},
		{nilPointer + "main.load(0x1)\n\ta.go:1", nilPointer + "main.save(0x1)\n\ta.go:9"},
		{"TASK [a]\nfatal: [db]: FAILED! => {\"msg\": \"no\"}", "TASK [b]\nfatal: [db]: FAILED! => {\"msg\": \"no\"}"},
	} {
		assert.NotEqual(t, signature(pair[0]), signature(pair[1]), pair[0])
	}

	for _, silence := range []string{badExit, "timed out after 5m"} {
		one := cause.Of(cause.Failure{Step: "Install", Message: silence}, hosts)
		other := cause.Of(cause.Failure{Step: "Check", Message: silence}, hosts)

		assert.NotEqual(t, one.Signature, other.Signature, "a failure that says nothing is known by its step")
	}
}

// A log may be cut anywhere, and several programs may write to it at once.
func TestAnyMixOfLinesGivesOneBoundedLine(t *testing.T) {
	pieces := []string{
		"PLAY RECAP", "Result: False", " Comment: x", "Comment:", strings.Repeat("=", 70), "FAILED (", "_ a _", "E   x", "panic: x", "goroutine 1",
		"\tx", "--- PASS: A", "    --- PASS: A/b", "=== RUN   TestA", `{"__run_num__"`, "\xff\x00", strings.Repeat("é", 3000), "",
	}

	for _, output := range slices.Sorted(maps.Keys(outputs)) {
		lines := strings.Split(output, "\n")
		pieces = append(pieces, lines[:min(len(lines), 6)]...)
	}

	random := rand.New(rand.NewPCG(1, 2))

	for range 3000 {
		var output strings.Builder
		for range random.IntN(8) {
			output.WriteString(pieces[random.IntN(len(pieces))] + "\n")
		}

		line := cause.Of(cause.Failure{Message: badExit, Output: output.String()}, hosts).Line
		require.True(t, line != "" && utf8.ValidString(line) && utf8.RuneCountInString(line) <= 400 && !strings.Contains(line, "\n"), output.String())
	}
}

func TestOnlyLogsInTheRunsFolderAreRead(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "run")

	require.NoError(t, os.Mkdir(dir, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(top, "outside"), []byte("error: private"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "own"), []byte("error: own"), 0o644))
	require.NoError(t, os.Symlink("../outside", filepath.Join(dir, "link")))

	assert.Equal(t, "error: own", cause.InLog(dir, "own").Line)

	for _, log := range []string{"../outside", "link", "missing", ".", ""} {
		assert.Equal(t, events.Clue{}, cause.InLog(dir, log), log)
	}
}
