package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/sshd"
)

// ownBuild is the binary of the module in testdata/own.
type ownBuild string

func buildOwn(t *testing.T) ownBuild {
	t.Helper()

	r := cli.New(t)
	require.NoError(t, os.CopyFS(r.Dir, os.DirFS("testdata/own")))

	root, err := filepath.Abs("../..")
	require.NoError(t, err)

	// With our requirements and sums, the build needs no network.
	_, requirements, _ := strings.Cut(r.Read(filepath.Join(root, "go.mod")), "\n")
	r.Write("go.mod", "module example.org/own\n"+requirements+"require github.com/seatrial/seatrial v0.0.0\nreplace github.com/seatrial/seatrial => "+root+"\n")
	r.Write("go.sum", r.Read(filepath.Join(root, "go.sum")))

	build := exec.Command("go", append(cli.BuildFlags(), "-o", "own", ".")...)
	build.Dir = r.Dir
	build.Env = append(os.Environ(), "GOPROXY=off")

	said, err := build.CombinedOutput()
	require.NoError(t, err, string(said))

	return ownBuild(filepath.Join(r.Dir, "own"))
}

// expect is [cli.Runner.Expect] for this binary. It returns all that was printed.
func (b ownBuild) expect(t *testing.T, r *cli.Runner, code int, args ...string) string {
	t.Helper()

	command := r.Command(args...)
	command.Path = string(b)

	out := r.Start(command).End()
	require.Equal(t, code, out.Code, "%q: %s", args, out)

	return out.Stdout + out.Stderr
}

func TestAnotherModule(t *testing.T) {
	own := buildOwn(t)

	t.Run("adds a step kind with a sentence", own.testSentence)
	t.Run("adds diagnostics", own.testDiagnostics)
	t.Run("adds a driver whose keys are checked", own.testDriverKeys)
	t.Run("adds a driver that logs in with its keys and takes leases", own.testDriverRuns)
}

func (b ownBuild) testSentence(t *testing.T) {
	r := user(t, localLab+"steps: [{cmd: 'touch mail.queue; echo job >print.queue', hosts: all}]\n")
	r.Write("empty.feature", feature("s.yaml", "Scenario: S\n"+`Then the queue "mail" is empty on "b", trying 2 times`))
	r.Write("full.feature", feature("s.yaml", "Scenario: S\n"+`Then the queue "print" is empty on "b"`))

	b.expect(t, r, 0, "run", "empty.feature")
	assert.Contains(t, b.expect(t, r, 1, "run", "full.feature"), "expected no jobs, found 1")
	assert.Contains(t, r.Expect(2, "check", "empty.feature").Stderr, "undefined sentence")
}

func (b ownBuild) testDiagnostics(t *testing.T) {
	r := user(t, `underlay: {driver: local, hosts: [worker, idle, {name: hub, roles: broker}]}
steps: [{cmd: 'touch idle.queue; echo "resend invoice $API_TOKEN" >mail.queue', hosts: all}]
secrets: [API_TOKEN]
verify: [{queue: "{{ queue }}", hosts: worker}]
`)
	r.Env = append(r.Env, "API_TOKEN=correct-horse")

	b.expect(t, r, 1, "run", "s.yaml", "--var", "queue=mail", "--out", "failed")

	const folder = "failed/diagnostics/step-verify.1/"

	assert.Equal(t, "resend invoice ***\n", r.Read(folder+"worker/stuck-jobs.txt"))
	assert.Contains(t, r.Read("failed/summary.md"), "resend invoice ***", "it leads")
	assert.Contains(t, r.Read("failed/report.html"), "Brokers")
	assert.Contains(t, r.Read(folder+"worker/queue-lengths.txt"), "1 mail.queue")
	assert.Contains(t, r.Read(folder+"hub/queue-lengths.txt"), "1 mail.queue", "the family has involved it")
	assert.NoDirExists(t, filepath.Join(r.Dir, folder, "idle"))

	b.expect(t, r, 0, "run", "s.yaml", "--var", "queue=idle", "--out", "passed")
	assert.Contains(t, r.Read("passed/report.html"), "Brokers")
}

func (b ownBuild) testDriverKeys(t *testing.T) {
	r := user(t, "driver: rig\nrig:\n  name: blue\n  base_port: 65535\nhosts:\n  - {name: a, rig: {slto: 1}}\n  - {name: b, rig: 49}\n  - {name: c, rig: 1}\n  - d\n")

	said := b.expect(t, r, 2, "check", "s.yaml")
	assert.Contains(t, said, "s.yaml:4: host c: slot 1 would have the port 65536")
	assert.Contains(t, said, `s.yaml:6: unknown key "slto" in rig; did you mean "slot"?`)
	assert.Contains(t, said, "s.yaml:7: rig: expected a whole number from 1 to 48")
	assert.Contains(t, said, "s.yaml:9: host d: rig.slot is missing or empty")

	r.Write("sound.yaml", "{driver: rig, rig: {name: blue, password: {env: UNSET}}, hosts: [{name: a, rig: 1}]}\n")
	r.Write("steps.yaml", "- {cmd: test -d ., hosts: a}\n")
	b.expect(t, r, 0, "run", "steps.yaml", "--underlay", "sound.yaml", "--driver", "local")
	b.expect(t, r, 0, "diff", "sound.yaml", "sound.yaml")

	document, err := jsonschema.UnmarshalJSON(strings.NewReader(b.expect(t, r, 0, "schema")))
	require.NoError(t, err)

	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", document))

	schema, err := compiler.Compile("schema.json")
	require.NoError(t, err)

	for underlay, sound := range map[string]bool{
		`{"rig": {"name": "blue"}, "defaults": {"rig": {"base_port": 22}}, "hosts": [{"name": "a", "rig": 1}]}`: true,
		`{"hosts": [{"name": "a", "rig": {"slto": 1}}]}`:                                                        false,
		`{"rig": {"slot": 49}}`: false,
	} {
		var scenario any
		require.NoError(t, json.Unmarshal([]byte(`{"underlay": `+underlay+`}`), &scenario))
		assert.Equal(t, sound, schema.Validate(scenario) == nil, underlay)
	}
}

func (b ownBuild) testDriverRuns(t *testing.T) {
	server := sshd.New(t, sshd.Options{Addresses: 2, Users: []sshd.User{{Name: "board", Password: true}}})

	// The two files reach one rig by different addresses, so only the driver knows that they share a board.
	board := func(address string) string {
		return fmt.Sprintf(`underlay:
  driver: rig
  rig: {name: blue, base_port: %d, password: {file: password}}
  hosts: [{name: a, address: %s, ssh: {user: board}, rig: 3}]
verify: [{cmd: "id -un; cat told", hosts: a}]
`, server.Port-3, address)
	}

	r := user(t, board(server.IPs[0]))
	r.Write("rival.yaml", board(server.IPs[1]))
	r.Write("password", server.Password)
	require.NoError(t, os.WriteFile(filepath.Join(server.HomeOf("board"), "told"), []byte(server.Password+"\n"), 0o644))

	b.expect(t, r, 0, "lab", "up", "s.yaml", "--reserve", "1h")
	assert.Contains(t, b.expect(t, r, 3, "run", "rival.yaml"), "the lab is taken")

	// Now only the lab's state has the password.
	require.NoError(t, os.Rename(filepath.Join(r.Dir, "password"), filepath.Join(r.Dir, "away")))
	r.Write("later.yaml", `verify: [{cmd: "id -un; cat told", hosts: a}]`)
	b.expect(t, r, 0, "run", "later.yaml", "--lab", "s", "--out", "runs/later")
	require.NoError(t, os.Rename(filepath.Join(r.Dir, "away"), filepath.Join(r.Dir, "password")))

	b.expect(t, r, 0, "lab", "down", "s")
	b.expect(t, r, 0, "run", "rival.yaml", "--out", "runs/rival")

	for _, run := range []string{"runs/later", "runs/rival"} {
		assert.Equal(t, "board\n***\n", r.Read(filepath.Join(run, r.Result(run).Steps[0].Hosts[0].Log)), run)
	}

	require.NoError(t, filepath.WalkDir(filepath.Join(r.Dir, "runs"), func(path string, _ fs.DirEntry, err error) error {
		assert.NotContains(t, r.Read(path), server.Password, path)
		return err
	}))
}
