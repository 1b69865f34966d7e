package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/guests"
	"github.com/seatrial/seatrial/fixtures/libvirtd"
	"github.com/seatrial/seatrial/fixtures/manual"
	"github.com/seatrial/seatrial/runner"
)

const threeCells = `matrix:
  os: [jammy, noble]
  contrail: [21.40, 24.1]
  exclude: [{os: noble, contrail: 21.40}]
` + localLab

func foldersIn(t *testing.T, r *cli.Runner, dir string) string {
	t.Helper()

	paths, err := filepath.Glob(filepath.Join(r.Dir, dir, "*", "result.json"))
	require.NoError(t, err)

	for i, path := range paths {
		paths[i] = filepath.Base(filepath.Dir(path))
	}

	return strings.Join(paths, " ")
}

func TestEachCellIsARunOfItsOwn(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("values.yaml", "db: {password: nested-hunter2, port: 5432}\n")
	r.Write("s.yaml", threeCells+"secrets: [key]\nverify: [{cmd: 'test {{ os }}-{{ contrail }} != jammy-24.1 # {{ db.password }}', hosts: a}]\n")

	out := r.Expect(1, "run", "s.yaml", "--out", "out", "--jobs", "2", "--label", "build=7", "--vars", "values.yaml", "--var", "key=plain-hunter2")
	assert.Regexp(t, `s \[contrail=24.1 os=jammy\] +failed +out/s-jammy-24.1 `, out.Stdout)
	assert.Equal(t, "s-jammy-21.40 s-jammy-24.1 s-noble-24.1", foldersIn(t, r, "out"))

	result := r.Result("out/s-jammy-21.40")
	assert.EqualValues(t, "passed", result.Status)
	assert.Equal(t, map[string]string{"os": "jammy", "contrail": "21.40"}, result.Variant)
	assert.Equal(t, map[string]string{"os": "jammy", "contrail": "21.40", "build": "7"}, result.Labels)
	assert.Equal(t, map[string]string{"os": "jammy", "contrail": "21.40", "key": "***", "db.password": "***", "db.port": "5432"}, result.Vars)
	assert.NotContains(t, r.Read("out/s-jammy-21.40/events.jsonl"), "hunter2")

	r.Write("s.yaml", strings.Replace(r.Read("s.yaml"), "!= jammy-24.1", "= jammy-24.1", 1))
	r.Expect(0, "resume", "out/s-jammy-24.1")
}

func TestACellWhoseValueIsAlsoAPasswordKeepsItsName(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("s.yaml", threeCells+"verify: [{cmd: 'true {{ password }}', hosts: a}]\n")
	r.Expect(0, "run", "s.yaml", "--only", "os=noble", "--var", "password=noble", "--label", "slip=noble", "--out", "out")

	result := r.Result("out/s-noble-24.1")
	assert.Equal(t, map[string]string{"os": "noble", "contrail": "24.1", "slip": "***"}, result.Labels)
	assert.Equal(t, "noble", result.Variant["os"])
	assert.Equal(t, result.Variant, result.Matrix[2])
}

func TestAGatesCheckOfAGroupCoversItsSteps(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("policy.yaml", "{version: 1, require: [{scenario: s, checks: [Upgrade]}]}\n")
	r.Write("s.yaml", localLab+`defaults: {hosts: a}
steps:
  - {description: Upgrade, during: [{cmd: 'true'}], steps: [{cmd: 'true'}, {cmd: 'true', when: '{{ runs }}'}]}
verify: [{cmd: 'true'}]
`)

	for runs, code := range map[string]int{"true": 0, "false": 1} {
		r.Expect(0, "run", "s.yaml", "--var", "runs="+runs, "--out", runs)
		r.Expect(code, "gate", "policy.yaml", runs)
	}
}

func TestOnlyAndShardPickCells(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("all/s.yaml", threeCells+"steps: [{include: '{{ os }}.yaml'}]\n")
	r.Write("all/jammy.yaml", "params: {}\nsteps: [{cmd: 'true', hosts: a}]\n")
	r.Write("all/noble.yaml", r.Read("all/jammy.yaml"))
	r.Write("all/plain.yaml", localLab+"verify: [{cmd: 'true', hosts: a}]\n")

	r.Expect(0, "run", "all", "--only", "os=noble", "--out", "only")
	assert.Equal(t, "plain s-noble-24.1", foldersIn(t, r, "only"))
	assert.Len(t, r.Result("only/s-noble-24.1").Matrix, 3, "the gate must know of the cells that did not run")

	r.Expect(0, "run", "all/s.yaml", "--shard", "1/2", "--out", "shard")
	assert.Equal(t, "s-jammy-21.40 s-noble-24.1", foldersIn(t, r, "shard"))

	for args, want := range map[string]string{
		"run all --only os=focal":            "one of jammy, noble",
		"run all/plain.yaml --only os=jammy": "there is no matrix",
		"run all/s.yaml --var os=jammy":      "pick its cells with --only",
		"run all/s.yaml --label os=jammy":    "each cell has that label",
		"lab up all/s.yaml":                  "expected one cell of the matrix, found 3",
		"render all/s.yaml":                  "expected one cell of the matrix, found 3",
	} {
		assert.Contains(t, r.Expect(2, strings.Fields(args)...).Stderr, want)
	}

	assert.Contains(t, r.Expect(0, "render", "all/s.yaml", "--only", "os=noble").Stdout, "noble.yaml")
}

func TestEveryCellIsCheckedBeforeAnyRuns(t *testing.T) {
	t.Parallel()

	r := cli.New(t)
	r.Write("s.yaml", threeCells+`verify: [{cmd: 'true', hosts: {{ "z" if os == "noble" else "a" }} }]`)

	out := r.Expect(2, "run", "s.yaml", "--out", "out", "--shard", "2/3")
	assert.Contains(t, out.Stderr, "\n  in [contrail=24.1 os=noble]\n")
	assert.NoDirExists(t, filepath.Join(r.Dir, "out"))

	assert.Contains(t, r.Expect(2, "check", "s.yaml").Stdout, "s.yaml [contrail=24.1 os=jammy]: ok")

	var planned struct{ Cells []runner.Outline }

	require.NoError(t, json.Unmarshal([]byte(r.Expect(0, "plan", "s.yaml", "--json", "--only", "os=jammy").Stdout), &planned))
	require.Len(t, planned.Cells, 2)
	assert.Equal(t, "24.1", planned.Cells[1].Variant["contrail"])
}

const cellsOnAVM = `underlay:
  driver: libvirt
  networks: {admin: {%s, mode: isolated}}
  hosts: [{name: vm, image: %q, cpus: 1, memory: %dMiB, libvirt: {virt: qemu}}]
defaults: {hosts: vm}
steps:
  - {cmd: touch /early, description: Early}
  - checkpoint: base
verify:
  - cmd: test -e /early && test ! -e /late && touch /late && test {{ build }} != 2
`

func TestCellsAndBisectShareACheckpointOnAVM(t *testing.T) {
	t.Parallel()

	tiny := guests.Tiny(t)
	r := libvirtd.New(t).CLI(t)

	// With a fixed subnet the failed cell's lab would keep the next from coming up.
	r.Write("s.yaml", "matrix: {build: [1, 2, 3]}\n"+fmt.Sprintf(cellsOnAVM, "cidr: 198.51.100.0/24", tiny.Image, tiny.MemoryMiB))
	out := r.Expect(1, "run", "s.yaml", "--out", "out", "--jobs", "2")
	assert.Equal(t, 1, strings.Count(out.Stdout, "is up"), out)
	assert.Contains(t, out.Stdout, "a later cell needs the subnet 198.51.100.0/24")
	assert.EqualValues(t, "failed", r.Result("out/s-2").Status)
	assert.EqualValues(t, "passed", r.Result("out/s-3").Status)

	r.Write("policy.yaml", "{version: 1, require: [{scenario: s, labels: {build: '3'}, checks: [Early]}]}\n")
	r.Expect(0, "gate", "policy.yaml", "out")

	r.Write("b.yaml", fmt.Sprintf(cellsOnAVM, "pool: 198.18.0.0/16", tiny.Image, tiny.MemoryMiB))
	out = r.Expect(0, "bisect", "b.yaml", "--over", "build=0..2", "--out", "search")
	assert.Contains(t, out.Stdout, "The first bad value is build=2")
	assert.True(t, r.Result("search/003-build-1").Steps[0].Reused)

	labs, _ := filepath.Glob(filepath.Join(r.Home, "labs", "*"))
	assert.Empty(t, labs)
}

func TestThePageOnTheMatrixIsTrue(t *testing.T) {
	t.Parallel()

	manual.Follow(t, cli.New(t), "../../docs/matrix.md")
}
