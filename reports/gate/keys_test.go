package gate_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cmd/benchreports/madeup"
	"github.com/seatrial/seatrial/internal/events"
)

func waiverWith(keys string) string {
	return "waivers: [{step: 'Check *', reason: BUG-1, expires: 2027-01-01, " + keys + "}]\n"
}

// pairs reads labels written as "a=1 b=2".
func pairs(text string) map[string]string {
	labels := map[string]string{}

	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		labels[key] = value
	}

	return labels
}

func carrying(labels string) func(*madeup.Run) {
	return func(r *madeup.Run) { r.Labels = pairs(labels) }
}

func failing(r *madeup.Run) { r.Steps[1].Status = events.Failed }

func fromFile(name string) func(*madeup.Run) {
	return func(r *madeup.Run) {
		r.File = name
		r.FileDigest = name
	}
}

// cell is a run of one cell of a matrix.
func cell(variant string, matrix []string, changes ...func(*madeup.Run)) madeup.Run {
	r := good(carrying(""))
	for _, change := range changes {
		change(&r)
	}

	r.Variant = pairs(variant)
	maps.Copy(r.Labels, r.Variant)

	for _, other := range matrix {
		r.Matrix = append(r.Matrix, pairs(other))
	}

	return r
}

type gateCase struct {
	policy, labels string
	runs           []madeup.Run
	blocks, says   string
}

func judgeAll(t *testing.T, cases map[string]gateCase) {
	t.Helper()

	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			kinds, reasons := blocks(t, c.policy, store(t, c.runs...), pairs(c.labels))

			assert.Equal(t, c.blocks, kinds, reasons)
			assert.Contains(t, reasons, c.says)
		})
	}
}

func TestARequirementHoldsForEveryCell(t *testing.T) {
	two := []string{"os=a", "os=b"}
	grown := []string{"os=a v=1", "os=b v=1", "os=b v=2"}

	const onlyB = "require: [{scenario: deploy, labels: {os: b}}]"

	judgeAll(t, map[string]gateCase{
		"all passed":             {policy: plainPolicy, runs: []madeup.Run{cell("os=a", two), cell("os=b", two)}},
		"an earlier cell failed": {policy: plainPolicy, runs: []madeup.Run{cell("os=a", two, failing), cell("os=b", two)}, blocks: "failed"},
		"one never ran":          {policy: plainPolicy, runs: []madeup.Run{cell("os=a", two)}, blocks: "missing", says: "matrix has this cell"},
		"one cell twice is not two": {
			policy: "require: [{scenario: deploy, passes: 2}]", runs: []madeup.Run{cell("os=a", two), cell("os=a", two), cell("os=b", two)}, blocks: "missing",
		},
		"one did not run on this build": {
			policy: plainPolicy, labels: "build=2", blocks: "missing", says: "the latest with other labels is 1",
			runs: []madeup.Run{cell("os=b", two, carrying("build=1")), cell("os=a", two, carrying("build=2"))},
		},
		"labels leave a cell out": {policy: onlyB, runs: []madeup.Run{cell("os=b", two), cell("os=a", two, failing)}},
		"so does --label":         {policy: plainPolicy, labels: "os=b", runs: []madeup.Run{cell("os=b", two)}},
		"labels that no cell has": {policy: plainPolicy, labels: "os=c", runs: []madeup.Run{cell("os=b", two)}, blocks: "missing"},
		"only another cell knows of a new one": {
			policy: onlyB, runs: []madeup.Run{cell("os=b v=1", grown[:2]), cell("os=a v=1", grown)}, blocks: "missing",
		},
		"a cell was dropped":           {policy: plainPolicy, runs: []madeup.Run{cell("os=b", two, failing), cell("os=a", two[:1])}},
		"the matrix was dropped":       {policy: plainPolicy, runs: []madeup.Run{cell("os=b", two, failing), good()}},
		"a run from before the matrix": {policy: plainPolicy, runs: []madeup.Run{good(), cell("os=a", two)}, blocks: "missing"},
		"another file hides no cell": {
			policy: plainPolicy, runs: []madeup.Run{cell("os=a", two, fromFile("x")), good(fromFile("y"))}, blocks: "missing",
		},
		"another file's cell stands in for none": {
			policy: plainPolicy, blocks: "missing", says: "this cell of x",
			runs: []madeup.Run{cell("os=a", two, fromFile("x")), cell("os=a", two, fromFile("y")), cell("os=b", two, fromFile("y"))},
		},
		"nor do cells hide another file": {
			policy: plainPolicy, runs: []madeup.Run{good(fromFile("y"), failing), cell("os=a", two[:1], fromFile("x"))}, blocks: "failed",
		},
	})
}

func TestPassesOfTheLatestRuns(t *testing.T) {
	const twoOfThree = "require: [{scenario: deploy, passes: 2, of: 3}]"

	bad := good(failing)

	judgeAll(t, map[string]gateCase{
		"two of three":         {policy: twoOfThree, runs: []madeup.Run{bad, good(), bad, good()}, says: "2 of the latest 3 runs passed"},
		"two of two":           {policy: twoOfThree, runs: []madeup.Run{good(), good()}},
		"an older pass is out": {policy: twoOfThree, runs: []madeup.Run{good(), good(), bad, bad}, blocks: "failed failed of"},
		"too few":              {policy: twoOfThree, runs: []madeup.Run{good()}, blocks: "missing"},
		"a caveat is no pass": {
			policy: twoOfThree, runs: []madeup.Run{good(), bad, good(func(r *madeup.Run) { r.Caveats = []string{"partial"} })}, blocks: "caveat failed of",
		},
		"another file's passes do not outvote": {
			policy: twoOfThree, runs: []madeup.Run{good(fromFile("x"), failing), good(fromFile("y")), good(fromFile("y"))}, blocks: "failed of",
		},
	})
}

func TestChecksMustBeThereAndHavePassed(t *testing.T) {
	const policy = "require: [{scenario: deploy, checks: ['Check serv*']}]\n"

	judgeAll(t, map[string]gateCase{
		"passed":  {policy: policy, runs: []madeup.Run{good()}},
		"renamed": {policy: policy, runs: []madeup.Run{good(func(r *madeup.Run) { r.Steps[1].Description = "Look" })}, blocks: "check", says: "no such step"},
		"waived":  {policy: policy + waiverWith("scenario: deploy"), runs: []madeup.Run{good(failing)}, blocks: "check"},
		"one of two is skipped": {
			policy: policy, blocks: "check", says: "did not pass: skipped",
			runs: []madeup.Run{good(func(r *madeup.Run) {
				r.Steps[2] = madeup.Step{Description: "Check servers", Phase: "verify", Status: events.Skipped}
			})},
		},
	})
}

func TestJudgedRunsThatDifferInALabel(t *testing.T) {
	const both = "require: [{scenario: deploy, labels: {app: a}}, {scenario: deploy, labels: {app: b}}]\n"

	mixed := []madeup.Run{good(carrying("app=a build=2")), good(carrying("app=b build=1"))}
	alike := []madeup.Run{mixed[1], mixed[0], good(carrying("app=b build=2"))}

	judgeAll(t, map[string]gateCase{
		"a warning":             {policy: both, runs: mixed, says: "the judged runs differ in build: build=1 in 2; build=2 in 1"},
		"same blocks":           {policy: both + "same: [build]", runs: mixed, blocks: "same"},
		"only the judged":       {policy: both + "same: [build]", runs: alike},
		"a label that all lack": {policy: both + "same: [biuld]", runs: alike, blocks: "same", says: "found biuld=(none) in"},
	})

	_, reasons := blocks(t, both, store(t, alike...), nil)
	assert.NotContains(t, reasons, "differ", "app is meant to")

	two := []string{"os=a", "os=b"}
	_, reasons = blocks(t, plainPolicy, store(t, cell("os=a", two), cell("os=b", two)), nil)
	assert.NotContains(t, reasons, "differ", "so are cells")
}

func TestAWaiversOutputMustMatchOnEveryHost(t *testing.T) {
	ntp := plainPolicy + waiverWith(`output: '^ntp\.service failed$'`)
	dir := store(t, good(failing, func(r *madeup.Run) {
		r.Steps[1].Hosts = []string{"a", "b"}
		r.Steps[1].Output = "\x1b[31mntp.service failed\x1b[0m\r\n" + strings.Repeat("a later line\n", 1000)
	}))

	kinds, reasons := blocks(t, ntp, dir, nil)
	assert.Empty(t, kinds, reasons)

	kinds, _ = blocks(t, plainPolicy+waiverWith("case: '*'"), dir, nil)
	assert.Equal(t, "failed", kinds, "the step has no cases")

	require.NoError(t, os.WriteFile(filepath.Join(dir, "1", "logs", "verify.1-b-try1.log"), []byte("etcd.service failed\n"), 0o644))

	kinds, reasons = blocks(t, ntp, dir, nil)
	assert.Equal(t, "failed", kinds)
	assert.Contains(t, reasons, "does not cover b: etcd.service failed")

	both := strings.TrimSuffix(ntp, "]\n") + ", {step: '*', output: etcd, reason: BUG-2, expires: 2027-01-01}]"

	kinds, reasons = blocks(t, both, dir, nil)
	assert.Empty(t, kinds)
	assert.Regexp(t, `(?s)BUG-1.*BUG-2`, reasons)

	require.NoError(t, os.RemoveAll(filepath.Join(dir, "1", "logs")))

	kinds, _ = blocks(t, ntp, dir, nil)
	assert.Equal(t, "failed", kinds, "what is left of the output does not match")
}
