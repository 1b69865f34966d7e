package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/tools"
)

// userWith is a user who has these programs on PATH.
func userWith(t *testing.T, scenario string, programs ...string) *cli.Runner {
	t.Helper()

	r := user(t, scenario)
	r.Env = append(r.Env, tools.OnPath(t, programs...), "LC_ALL=C.UTF-8")

	return r
}

// privateFiles returns what is left of the files that lead tools to a lab.
func privateFiles(r *cli.Runner) (found []string) {
	_ = filepath.WalkDir(r.Home, func(path string, _ fs.DirEntry, _ error) error {
		if slices.Contains([]string{"ssh_config", "id_ed25519", "inventory.yaml", "kubeconfig"}, filepath.Base(path)) && strings.Contains(path, "/files/") {
			found = append(found, path)
		}

		return nil
	})

	return found
}

func awaitEnd(t *testing.T, r *cli.Runner, pidFile string) {
	t.Helper()

	pid, err := strconv.Atoi(strings.TrimSpace(r.Read(pidFile)))
	require.NoError(t, err)
	require.Eventually(t, func() bool { return syscall.Kill(pid, 0) != nil }, time.Minute, 20*time.Millisecond, "the script lives on")
}

// crashAt starts a run, and kills it once the file is there.
func crashAt(t *testing.T, r *cli.Runner, file string, flags ...string) {
	t.Helper()

	process := r.Start(r.Command(append([]string{"run", "s.yaml", "--out", "out"}, flags...)...))
	awaitFile(t, r, file)
	require.NoError(t, process.Process.Kill())
	process.End()
}

func TestALocalStepRunsOnceInItsFilesFolder(t *testing.T) {
	t.Parallel()

	r := user(t, localLab+`defaults: {hosts: all, sudo: true}
steps:
  - {cmd: echo from-$SEATRIAL_HOST, hosts: a, capture: WORD, sudo: false}
  - include: part/more.yaml
  - {local: 'echo "$BACK"; ls -l "$SEATRIAL_INVENTORY" "$KUBECONFIG" "$SEATRIAL_SSH_CONFIG" | cut -c -10', expect: {stdout: '\Aback(\n-rw-------){3}\z'}}
  - {local: 'cp "$SEATRIAL_HOSTS" hosts.json; echo kept >"$SEATRIAL_ARTIFACTS/note.txt"; exit 3', expect: 3}
  - {local: 'echo "$GIVEN" >>ran', shell: sh -eu, env: {GIVEN: given}}
`)
	r.Write("part/more.yaml", `steps: [{local: 'echo "$WORD ${SEATRIAL_HOST-no host} ${SEATRIAL_STATUS-no status}" >>ran; echo back', capture: BACK}]`)

	r.Expect(0, "run", "s.yaml", "--out", "out")

	assert.Equal(t, "from-a no host no status\n", r.Read("part/ran"))
	assert.Equal(t, "given\n", r.Read("ran"))
	assert.Contains(t, strings.Join(strings.Fields(r.Expect(0, "plan", "s.yaml", "--json").Stdout), ""), `"hosts":`+strings.TrimSpace(r.Read("hosts.json")))

	kept := r.Result("out").Steps[3].Artifacts
	require.Len(t, kept, 1)
	assert.Equal(t, "kept\n", r.Read(filepath.Join("out", kept[0].Folder, "note.txt")))
}

func TestALocalStepStartsWhereItsFilesOtherPathsDo(t *testing.T) {
	t.Parallel()

	r := user(t, localLab+"sentences: [words/mark.yaml]\nsteps:\n{% include 'text/step.j2' %}\n")
	r.Write("text/step.j2", "  - local: echo template >>ran\n")
	r.Write("words/mark.yaml", "sentence: I leave a mark\nparams: {}\nsteps: [{local: echo defined >>ran}]\n")
	r.Write("features/f.feature", feature("../s.yaml", "Scenario: S\nWhen I leave a mark\nAnd I run \"echo said >>ran\" locally"))

	r.Expect(0, "run", "features/f.feature")

	assert.Equal(t, "template\n", r.Read("ran"))
	assert.Equal(t, "defined\n", r.Read("words/ran"))
	assert.Equal(t, "said\n", r.Read("features/ran"))
}

func TestTheInventoryFollowsTheRun(t *testing.T) {
	t.Parallel()

	r := userWith(t, localLab+`steps:
  - {inventory: forget, hosts: b}
  - {inventory: {add_roles: [control]}, hosts: c}
  - local: ansible-inventory --graph | tr -d '| \n-'
`, "ansible-inventory")

	r.Expect(0, "run", "s.yaml", "--out", "out")

	assert.Equal(t, "@all:@ungrouped:@control:ac@powered_off:", r.Read("out/logs/3-local.log"))
}

func TestWhereALocalStepsConditionIsTried(t *testing.T) {
	t.Parallel()

	r := user(t, localLab+`steps:
  - {cmd: touch on-host, hosts: a}
  - {local: echo 2 >>ran, when: test -e s.yaml}
  - {local: echo 3 >>ran, when: test -e on-host}
  - {local: echo 4 >>ran, when: test -e on-host, hosts: all}
  - {hosts: a, when: test -e on-host, steps: [{local: echo 5 >>ran, when: test -e s.yaml}]}
  - {hosts: b, when: test -e on-host, steps: [{local: echo 6 >>ran}]}
  - {when: test -e s.yaml, steps: [{local: echo 7 >>ran}]}
verify:
  - {local: "true", when: no-such-program}
`)

	out := r.Expect(1, "run", "s.yaml", "--out", "out")

	assert.Equal(t, "2\n4\n5\n7\n", r.Read("ran"))
	assert.Equal(t, "when", r.Result("out").Steps[2].Excuse)
	assert.Contains(t, out.Stdout, "exited with 126 or 127")
}

func TestALocalStepIsKilledAtItsTimeout(t *testing.T) {
	r := user(t, localLab+"steps: [{local: 'sleep 600 & echo $! >pid; wait', timeout: 10s}]\n")

	assert.Contains(t, r.Expect(1, "run", "s.yaml").Stdout, "timed out after 10s")
	awaitEnd(t, r, "pid")
	assert.Empty(t, privateFiles(r))
}

func TestAnInterruptEndsALocalStep(t *testing.T) {
	t.Parallel()

	r := user(t, localLab+"steps: [{local: 'echo $$ >pid; sleep 600'}]\nfinally: [{local: 'echo $SEATRIAL_STATUS >told'}]\n")

	process := r.Start(r.Command("run", "s.yaml"))
	awaitFile(t, r, "pid")
	require.NoError(t, process.Process.Signal(syscall.SIGINT))

	assert.Equal(t, 130, process.End().Code)
	assert.Equal(t, "interrupted\n", r.Read("told"))
	assert.Empty(t, privateFiles(r))
	awaitEnd(t, r, "pid")
}

func TestALocalStepKeepsItsWayToTheLabWhenTheRunnerIsKilled(t *testing.T) {
	t.Parallel()

	r := userWith(t, localLab+`steps:
  - local: |
      set -e
      echo once >>ran
      ssh -F "$SEATRIAL_SSH_CONFIG" a 'echo x >$WORK/going; until test -e $WORK/go; do sleep 0.05; done; echo across'
      ssh -F "$SEATRIAL_SSH_CONFIG" b 'echo unattended; echo x >$WORK/alone'
      until test -e resumed; do sleep 0.05; done
      ssh -F "$SEATRIAL_SSH_CONFIG" c echo attached
`, "ssh")

	crashAt(t, r, "going")
	r.Write("go", "")
	awaitFile(t, r, "alone")

	require.NoError(t, os.Remove(filepath.Join(r.Dir, "out/logs/1-local.log")))
	resumed := r.Start(r.Command("resume", "out"))
	awaitFile(t, r, "out/logs/1-local.log")
	r.Write("resumed", "")

	out := resumed.End()
	require.Zero(t, out.Code, out)
	assert.Equal(t, "once\n", r.Read("ran"))
	assert.Equal(t, "across\nunattended\nattached\n", r.Read("out/logs/1-local.log"))
	assert.Empty(t, r.Result("out").Warnings)
}

func TestWhatFollowsACrashEndsALocalStepAndRemovesItsFiles(t *testing.T) {
	t.Parallel()

	const waits = "steps: [{local: 'echo $$ >pid; until test -e go; do sleep 0.05; done; echo x >ended'}]\n"

	for name, follow := range map[string]func(r *cli.Runner){
		"its own end": func(r *cli.Runner) { r.Write("go", "") },
		"lab down":    func(r *cli.Runner) { r.Expect(0, "lab", "down", "s") },
		"a new run on the lab": func(r *cli.Runner) {
			r.Write("other.yaml", "steps: [{cmd: 'true', hosts: a}]\n")
			r.Expect(0, "run", "other.yaml", "--lab", "s")
		},
		"a resume that runs it anew": func(r *cli.Runner) {
			r.Write("s.yaml", localLab+"steps: [{local: 'true'}]\n")
			r.Expect(0, "resume", "out", "--force", "--from", "1", "--keep", "always")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := user(t, localLab+waits)

			crashAt(t, r, "pid")
			require.Len(t, privateFiles(r), 4)

			follow(r)

			awaitEnd(t, r, "pid")
			assert.Equal(t, name == "its own end", r.Read("ended") != "")
			assert.Eventually(t, func() bool { return privateFiles(r) == nil }, time.Minute, 20*time.Millisecond)
		})
	}
}

func TestARehearsalRunsNothingHereUnlessItIsAllowedTo(t *testing.T) {
	t.Parallel()

	const site = "underlay: {hosts: [{name: a, address: 192.0.2.1}]}\n"

	for name, files := range map[string][2]string{
		"a step":        {"s.yaml", "steps: [{local: touch ran}]"},
		"a condition":   {"s.yaml", "steps: [{local: 'true', when: touch ran}]"},
		"a cleanup":     {"s.yaml", "steps: [{cmd: 'true', hosts: a}]\nfinally: [{local: touch ran}]"},
		"an include":    {"s.yaml", "steps: [{include: part.yaml}]"},
		"a Gherkin one": {"f.feature", "steps: [{cmd: 'true', hosts: a}]"},
	} {
		t.Run(name, func(t *testing.T) {
			r := user(t, site+files[1])
			r.Write("part.yaml", "steps: [{local: touch ran}]")
			r.Write("f.feature", feature("s.yaml", "Scenario: S\nWhen I run \"touch ran\" locally"))

			assert.Regexp(t, `\w+\.\w+:\d+.*pass --allow-local`, r.Expect(2, "run", files[0], "--driver", "local").Stderr)
			assert.NoFileExists(t, filepath.Join(r.Dir, "ran"))

			r.Expect(0, "run", files[0], "--driver", "local", "--allow-local")
			assert.FileExists(t, filepath.Join(r.Dir, "ran"))
		})
	}

	t.Run("stand-ins from another file", func(t *testing.T) {
		r := user(t, site+"steps: [{local: touch ran}]")
		r.Write("other.yaml", "{driver: local, hosts: [a]}")

		assert.Contains(t, r.Expect(2, "run", "s.yaml", "--driver", "local", "--underlay", "other.yaml").Stderr, "--allow-local")
		assert.NoFileExists(t, filepath.Join(r.Dir, "ran"))
	})

	t.Run("an edit, and a kept lab", func(t *testing.T) {
		r := user(t, site+"steps: [{cmd: 'false', hosts: a}]")
		r.Expect(1, "run", "s.yaml", "--driver", "local", "--out", "out")

		r.Write("s.yaml", site+"steps: [{local: touch ran}]")
		assert.Contains(t, r.Expect(2, "resume", "out").Stderr, "--allow-local")
		assert.Contains(t, r.Expect(2, "run", "s.yaml", "--lab", "s").Stderr, "--allow-local")
		assert.NoFileExists(t, filepath.Join(r.Dir, "ran"))

		r.Expect(0, "resume", "out", "--allow-local")
		assert.FileExists(t, filepath.Join(r.Dir, "ran"))
	})

	t.Run("an include that gains the step late", func(t *testing.T) {
		r := user(t, site+"steps: [{inventory: {add_roles: [late]}, hosts: a}, {include: part.yaml}]")
		r.Write("part.yaml", `steps:
  - {cmd: 'true', hosts: a}
{% if 'late' in config.underlay.ssh[0].roles %}
  - {local: touch ran}
{% endif %}`)

		assert.Contains(t, r.Expect(1, "run", "s.yaml", "--driver", "local").Stdout, "--allow-local")
		assert.NoFileExists(t, filepath.Join(r.Dir, "ran"))
	})
}

func TestACleanupStepIsToldTheVerdictSoFar(t *testing.T) {
	t.Parallel()

	const report = `{local: 'echo $SEATRIAL_STATUS $(head -n 1 "$SEATRIAL_RUN_DIR/summary.md" | cut -d " " -f 3) >>told; cp "$SEATRIAL_RUN_DIR/summary.md" seen.md'}`

	for name, want := range map[string]struct {
		scenario, told, seen string
		code                 int
	}{
		"a pass":            {"steps: [{cmd: 'true', hosts: a}]\non_failure: [%[1]s]\nfinally: [%[1]s, %[1]s]", "passed passed\npassed passed\n", "so far", 0},
		"a failure":         {"verify: [{cmd: 'echo broken; false', hosts: a}]\non_failure: [%[1]s]\nfinally: [%[1]s]", "failed failed\nfailed failed\n", "broken", 1},
		"a failed cleanup":  {"steps: [{cmd: 'true', hosts: a}]\nfinally: [%[1]s, {cmd: 'false', hosts: a}, %[1]s]", "passed passed\nfailed failed\n", "exit code 1", 1},
		"a tolerated one":   {"steps: [{skip_fail: true, steps: [{cmd: 'false', hosts: a}], finally: [%[1]s]}]\nfinally: [%[1]s]", "failed failed\npassed passed\n", "tolerated", 0},
		"a group's finally": {"steps: [{rolling: {hosts: [a, b]}, steps: [{cmd: 'true'}], finally: [%[1]s]}, {cmd: 'true', hosts: a}]", "passed passed\npassed passed\n", "so far", 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := user(t, localLab+fmt.Sprintf(want.scenario, report))

			r.Expect(want.code, "run", "s.yaml", "--out", "out")

			assert.Equal(t, want.told, strings.ToLower(strings.ReplaceAll(r.Read("told"), ":", "")))
			assert.Contains(t, r.Read("seen.md"), want.seen)
			assert.NotContains(t, r.Read("out/summary.md"), "so far")
		})
	}
}

func TestWhatALocalStepInheritsIsMasked(t *testing.T) {
	t.Parallel()

	r := user(t, localLab+`steps: [{local: 'echo "$VAULT_TOKEN $TOKENIZERS_PARALLELISM"'}]`)
	r.Env = append(r.Env, "VAULT_TOKEN=hvs.not-for-logs", "TOKENIZERS_PARALLELISM=false")

	r.Expect(0, "run", "s.yaml", "--out", "out")

	assert.Equal(t, "*** false\n", r.Read("out/logs/1-local.log"))
}

func TestWhatALocalStepInheritedStaysMaskedAfterAResume(t *testing.T) {
	t.Parallel()

	r := user(t, localLab+`steps: [{local: 'echo "Bearer $VAULT_TOKEN"', capture: HEADER}, {cmd: 'echo "$HEADER"; false', hosts: all}]`)
	r.Env = append(r.Env, "VAULT_TOKEN=hvs.not-for-logs")
	r.Expect(1, "run", "s.yaml", "--out", "out")

	out := r.Expect(1, "resume", "out")

	assert.Contains(t, out.Stdout, "Bearer ***")
	assert.NotContains(t, out.String()+r.Read("out/events.jsonl"), "hvs.not-for-logs")
}

const passedReport = `<testsuite><testcase name="a"/></testsuite>`

func TestALocalSuiteDoesNotPassOnAnotherRunsReport(t *testing.T) {
	t.Parallel()

	const lab = "underlay: {driver: local, hosts: [a]}\n"

	r := user(t, lab+"steps: [{local: 'echo yes >begun; until [ -e go ]; do sleep 0.1; done', junit: report.xml}]")
	r.Write("other.yaml", lab+"steps: [{local: cp passed ./report.xml, junit: ./report.xml}]")
	r.Write("passed", passedReport)

	idle := r.Start(r.Command("run", "s.yaml"))
	awaitFile(t, r, "begun")

	other := r.Start(r.Command("run", "other.yaml", "--out", "other"))

	require.Eventually(t, func() bool {
		journal, _ := os.ReadFile(filepath.Join(r.Dir, "other", "events.jsonl"))

		return strings.Contains(string(journal), "waiting for another run")
	}, time.Minute, 20*time.Millisecond)

	r.Write("go", "")

	assert.Contains(t, idle.End().Stdout, "expected a report at report.xml")
	assert.Zero(t, other.End().Code)
}

func TestALocalSuiteDoesNotFindWhatEarlierRunsKept(t *testing.T) {
	t.Parallel()

	r := user(t, localLab+`steps: [{local: 'mkdir -p a/reports; cp passed a/reports/TEST-x.xml', junit: "**/*.xml", artifacts: ["**/reports", "**/artifacts"]}]`)
	r.Write("passed", passedReport)

	r.Expect(0, "run", "s.yaml")
	r.Expect(0, "run", "s.yaml", "--out", "first")
	r.Expect(0, "run", "s.yaml", "--out", "second")

	step := r.Result("second").Steps[0]
	assert.Len(t, step.Cases, 1)
	require.Len(t, step.Artifacts, 1)
	assert.Len(t, step.Artifacts[0].Files, 1)
}

func TestCtrlCInALabShellIsTheCommands(t *testing.T) {
	t.Parallel()

	r := user(t, localLab)
	r.Expect(0, "lab", "up", "s.yaml")

	term := startOnTerminal(t, r.Command("lab", "shell", "s", "--", "sh", "-c", `trap 'sleep 1; exit 7' INT; echo ready; while :; do sleep 0.1; done`))
	term.answer("ready", "\x03")

	assert.Equal(t, 7, term.end())
}
