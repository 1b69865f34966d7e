package salt_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/seatrial/seatrial/fixtures/cli"
)

// standIn records its arguments and its input, and prints the file that is named as the function, or else a good state.
const standIn = `#!/bin/sh
{ printf '%s\037' "${0##*/}" "$@"; printf '\035'; cat; printf '\036'; } >>"$RECORDS/calls"
echo "$SEATRIAL_HOST" >>"$RECORDS/senders"
for word; do
	case $word in *[!a-z._]*) ;; *.*) [ ! -f "$RECORDS/$word" ] || { . "$RECORDS/$word"; exit; } ;; esac
done
echo '{"minion1": {"id": {"result": true}}}'
`

type recorded struct{ arguments, input []string }

func parseCalls(text string) (calls []recorded) {
	for _, call := range strings.FieldsFunc(text, func(r rune) bool { return r == '\036' }) {
		arguments, input, _ := strings.Cut(call, "\035")
		calls = append(calls, recorded{strings.Split(strings.TrimSuffix(arguments, "\037"), "\037"), strings.FieldsFunc(input, func(r rune) bool { return r == '\n' })})
	}
	return calls
}

const underlay = "underlay: {driver: local, hosts: [{name: 'cfg[1-2]', roles: [salt_master]}, cmp1]}\nsteps:\n"

// lab has two masters of the local driver, on which salt and salt-run are the stand-in.
type lab struct {
	*cli.Runner
	t *testing.T
}

func newLab(t *testing.T) lab {
	t.Parallel()
	l := lab{cli.New(t), t}
	for _, program := range []string{"salt", "salt-run"} {
		require.NoError(t, os.Chmod(l.Write("bin/"+program, standIn), 0o755))
	}
	l.Env = append(l.Env, "PATH="+filepath.Join(l.Dir, "bin")+":"+os.Getenv("PATH"), "RECORDS="+l.Dir)
	return l
}

func (l lab) run(code int, steps string, flags ...string) cli.Output {
	l.t.Helper()
	l.Write("scenario.yaml", underlay+steps)
	return l.Expect(code, append([]string{"run", "scenario.yaml", "--out", "out"}, flags...)...)
}

func (l lab) calls() []recorded { return parseCalls(l.Read("calls")) }

func (l lab) lines() (lines []string) {
	for _, call := range l.calls() {
		lines = append(lines, strings.Join(call.arguments, "|"))
	}
	return lines
}

func TestEachFormBecomesOneCallFromOneMaster(t *testing.T) {
	l := newLab(t)
	l.run(0, `
- salt: {target: "I@a:b and not c*", state: "web,db", exclude: [x, y], minion_timeout: 1m}
- salt: {target: "*", states: [one, two], queue: false, args: [test=True]}
- salt: {target: "*", function: state.apply, args: [queue=30], batch: 25%}
- salt: {target: "*", function: cmd.run, args: ['echo "$(touch hit)"; it''s', -x, "a #1\nb"]}
- salt: {orchestrate: orch.up}
- salt: {event: lab/ready}
- salt: {event: lab/ready, target: cmp1}
- {do: enforceStates, target: "*", states: [three]}
- {do: runState, target: "*", state: service.restart, args: nginx}
`)
	const salt = "salt|--out=json|--verbose|"
	assert.Equal(t, []string{
		salt + "-t|60|-C|I@a:b and not c*|state.sls|web,db|queue=True|exclude=x,y",
		salt + "-C|*|state.sls|one|test=True",
		salt + "-C|*|state.sls|two|test=True",
		salt + "-C|*|test.ping",
		salt + "-b|25%|-C|*|state.apply|queue=30",
		salt + `-C|*|cmd.run_all|echo "$(touch hit)"; it's|--|-x|"a \u00231\nb"`,
		"salt-run|--out=json|state.orchestrate|orch.up",
		"salt-run|--out=json|event.send|lab/ready",
		salt + "-C|cmp1|event.send|lab/ready",
		salt + "-C|*|state.sls|three|queue=True",
		salt + "-C|*|service.restart|nginx",
	}, l.lines())
	assert.Equal(t, strings.Repeat("cfg1\n", 11), l.Read("senders"))
}

func TestPillarKeepsItsTypesAndGetsCapturedValues(t *testing.T) {
	l := newLab(t)
	l.run(0, `
- {cmd: 'printf "x\", y: #1\n\$(z)"', capture: NODE, hosts: cmp1}
- salt:
    target: "*"
    state: web
    kwargs: {saltenv: dev, test: no}
    pillar: {node: "${NODE}", text: "$${NODE}", n: 3, quoted: "3", deep: {list: [1.5, yes, ~, "é😀"]}}
`)
	call := l.calls()[0]
	assert.Equal(t, strings.Fields("salt --args-stdin --out=json --verbose -C * state.sls web queue=True"), call.arguments)
	require.Len(t, call.input, 6)
	assert.Equal(t, []string{"--out=json", "--verbose", "-C", `saltenv="dev"`, "test=false"}, call.input[:5])
	var pillar any
	require.NoError(t, yaml.Unmarshal([]byte(strings.TrimPrefix(call.input[5], "pillar=")), &pillar))
	assert.Equal(t, map[string]any{
		"node": "x\", y: #1\n$(z)", "text": "${NODE}", "n": 3, "quoted": "3", "deep": map[string]any{"list": []any{1.5, true, nil, "é😀"}},
	}, pillar)
}

func TestSecretsReachSaltByItsInputAlone(t *testing.T) {
	l := newLab(t)
	l.Env = append(l.Env, "DB_PASSWORD=hush-1-é")
	l.Write("state.sls", `printf '%s\n' '{"a": {"id": {"result": false, "comment": "hush-1-\u00e9 and hush-5555 were refused"}}}'`)
	out := l.run(1, `
- {cmd: 'printf %s%s hu sh-2', capture: JOIN_TOKEN, hosts: cmp1}
- salt: {target: "*", function: cmd.run, args: ["login {{ os_env('DB_PASSWORD') }}", after]}
- salt: {target: "*", function: cmd.run, args: ["join ${JOIN_TOKEN}"]}
- salt: {target: "*", function: cmd.run, args: ["hush-{{ 3 }}"], private: true}
- salt: {target: "*", function: cmd.run, args: ["with {{ some_secret }}"]}
- salt: {target: "*", function: user.add, args: ["password=hush-{{ 4 }}"]}
- salt: {event: {tag: up, data: {with: "${JOIN_TOKEN}"}}}
- salt: {target: "*", state: db, pillar: {a: "{{ os_env('DB_PASSWORD') }}", db_password: "hush-{{ 5555 }}"}}
`, "--var", "some_secret=hush-6")
	calls := l.calls()
	require.Len(t, calls, 7)
	for _, call := range calls {
		assert.NotContains(t, strings.Join(call.arguments, " "), "hush")
		assert.Contains(t, strings.Join(call.input, " "), "hush")
	}
	assert.Equal(t, []string{"login hush-1-é", "after"}, calls[0].input[3:])
	assert.Contains(t, out.Stdout, "a: id: *** and *** were refused")
	assert.NotContains(t, out.String(), "hush")
	log := l.Read(filepath.Join("out", l.Result("out").Steps[7].Log))
	assert.Contains(t, log, "*** and *** were refused")
}

func TestFailuresAreNamedThoughSaltExitsWithZero(t *testing.T) {
	l := newLab(t)
	l.Write("test.ping", `echo '{"a": true}'; echo '{"dead": "Minion did not return. [Not connected]"}'; exit 1`)
	l.Write("pkg.upgrade", `echo '{"a": true, "retcode": 0}'`)
	l.Write("state.sls", `echo '{"a": {"x_|-web_|-n_|-y":'; echo '[WARNING ] noise' >&2; echo '{"result": false, "comment": "no port"}}}'`)
	l.Write("test.echo", `echo '{"a": true}'; echo 'Salt request timed out.' >&2`)
	l.Write("test.arg", "true")
	l.Write("test.version", "exit 127")
	l.run(0, `
- {salt: {target: "*", function: pkg.upgrade, batch: 1}, skip_fail: true}
- {salt: {target: "*", states: [one, two]}, skip_fail: true, retry: {count: 2, delay: 0}}
- {salt: {target: "*", function: test.echo}, skip_fail: true}
- {salt: {target: "*", function: test.arg}, skip_fail: true}
- {salt: {target: "*", function: test.version}, skip_fail: true}
`)
	for i, message := range []string{
		"dead: did not answer: it was targeted", "one (1 of 2): a: web (x.y): no port", "Salt request timed out",
		"expected an answer from salt, found none", "salt is not installed on cfg1",
	} {
		step := l.Result("out").Steps[i]
		assert.EqualValues(t, "tolerated", step.Status)
		assert.Contains(t, step.Message, message)
	}
	assert.Len(t, l.calls(), 2+2+3)
}

func TestABatchIsNotSentWhileItsMinionsAreUnknown(t *testing.T) {
	l := newLab(t)
	l.Write("test.ping", "echo 'No minions matched the target.'")
	out := l.run(1, `- salt: {target: x, state: web, batch: 1}`)
	assert.Contains(t, out.Stdout, "No minions matched")
	assert.Len(t, l.calls(), 1)
}

func TestARollingGroupsBatchCanBeTheTarget(t *testing.T) {
	l := newLab(t)
	l.run(0, `
- rolling: {hosts: "cmp*", batch: 1}
  steps:
    - salt: {target: "${SEATRIAL_BATCH}", state: upgrade, pillar: {node: "${SEATRIAL_BATCH}"}}
      hosts: role:salt_master
`)
	assert.Equal(t, "cfg1\n", l.Read("senders"))
	assert.Contains(t, l.calls()[0].arguments, "cmp1")
	assert.Contains(t, l.calls()[0].input, `pillar={"node": "cmp1"}`)
}

func TestAResumedRunJudgesTheJobThatItSent(t *testing.T) {
	l := newLab(t)
	l.Write("state.sls", `echo '{"a": {"id": {"result": false, "comment": "said before the crash"}}}'
for _ in $(seq 3000); do [ -f "$RECORDS/go-on" ] || sleep 0.1; done; echo '{"b": true}'`)
	l.Write("test.ping", `echo '{"a": true, "b": true, "c": true}'`)
	l.Write("scenario.yaml", underlay+"- salt: {target: '*', state: web, batch: 1}")
	first := l.Start(l.Command("run", "scenario.yaml", "--out", "out"))
	require.Eventually(t, func() bool { return len(l.Read("senders")) == len("cfg1\ncfg1\n") }, 5*time.Minute, 20*time.Millisecond)
	require.NoError(t, first.Process.Kill())
	first.End()
	l.Write("go-on", "")
	l.Expect(1, "resume", "out")
	assert.Equal(t, "a: id: said before the crash\nc: did not answer: it was targeted, and is not in Salt's output", l.Result("out").Steps[0].Message)
	assert.Len(t, l.calls(), 2)
}

func TestTheNextMasterSendsWhenOneIsDown(t *testing.T) {
	l := newLab(t)
	l.Write("scenario.yaml", `
underlay:
  hosts:
    - {name: down, roles: [salt_master], address: 127.0.0.1, ssh: {port: {{ port }}, connect_timeout: 1, config: /dev/null}}
    - {name: up, roles: [salt_master], driver: local}
steps:
  - salt: {target: "*", state: web}
`)
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer mute.Close()
	l.Expect(0, "run", "scenario.yaml", "--var", fmt.Sprint("port=", mute.Addr().(*net.TCPAddr).Port))
	assert.Equal(t, "up\n", l.Read("senders"))
}

func TestMistakesAreFoundBeforeAnythingRuns(t *testing.T) {
	l := newLab(t)
	mistakes := [][2]string{
		{`salt: {target: a}`, "expected one of state, states, function, orchestrate and event, found none"},
		{`salt: {target: a, state: b, function: c.d}`, "found state and function"},
		{`salt: {state: b}`, `"target" is missing`},
		{`salt: {target: a, orchestrate: b}`, "takes no target"},
		{`salt: {orchestrate: b, batch: 1}`, "has no target"},
		{`salt: {target: a, state: b, batch: 0}`, "expected a number of at least 1"},
		{`salt: {target: a, state: [""]}`, "expected a state's name"},
		{`salt: {target: a, function: cmd.run ls}`, "with its arguments in args"},
		{`salt: {target: a, function: c.d, pillar: {a: 1}}`, "pillar is for states"},
		{`salt: {target: a, function: c.d, exclude: b}`, "to leave minions out"},
		{`salt: {target: a, function: c.d, kwargs: {a b: 1}}`, "expected a keyword's name"},
		{`salt: {target: a, state: b, pillar: [a]}`, "expected a mapping"},
		{`salt: {target: a, state: b, pillar: {a: ["${NONE}"]}}`, "no earlier step captures NONE"},
		{`{do: enforceState, target: a, state: b, batch: 1}`, "takes no batch"},
		{`salt: {target: a, state: b, expect: false}`, "expect is for the answer of a function"},
		{`discover: {network: admin}`, "expected a subnet"},
		{`discover: {roles: [a b]}`, "expected one word"},
	}
	var steps string
	for _, mistake := range mistakes {
		steps += "- " + mistake[0] + "\n"
	}
	lines := strings.Split(l.run(2, steps).String(), "\n")
	for i, mistake := range mistakes {
		assert.True(t, slices.ContainsFunc(lines, func(line string) bool {
			return strings.Contains(line, fmt.Sprintf("scenario.yaml:%d:", i+3)) && strings.Contains(line, mistake[1])
		}), "%s: %q", mistake[0], lines)
	}
	assert.Empty(t, l.calls())
}

func TestACommandNamesTheMinionOnWhichItFailed(t *testing.T) {
	l := newLab(t)
	l.Write("cmd.run_all", `echo '{"a": {"retcode": 0, "stdout": "ERROR: only a log line"}, "b": {"retcode": 3, "stderr": "no disk"}}'`)

	l.run(1, `- salt: {target: "*", function: cmd.shell, args: [probe]}`)

	assert.Equal(t, []string{"salt|--out=json|--verbose|-C|*|cmd.run_all|probe|python_shell=True"}, l.lines())
	assert.Equal(t, "b: retcode 3\nno disk", l.Result("out").Steps[0].Message)
}

func TestAStepSaysWhatItExpects(t *testing.T) {
	l := newLab(t)
	l.Write("service.status", `echo '{"a": false}'; echo 'ERROR: Minions returned with non-zero exit code' >&2; exit 1`)
	l.Write("cp.get_file", `echo '{"a": ""}'`)

	l.run(1, `
- salt: {target: a, function: service.status, expect: false}
- {do: runState, target: a, state: service.status, expect: [true, False]}
- salt: {target: a, function: cp.get_file, expect: ""}
- salt: {target: a, function: service.status, expect: true}
`)

	assert.Equal(t, "a: expected true, found false", l.Result("out").Steps[3].Message)
}

func TestAListedNameMustBeKnownEvenWhereAnotherTermRulesItOut(t *testing.T) {
	l := newLab(t)
	l.Write("test.version", `echo '{"a": "1"}'`)
	l.Write("test.ping", `echo '{"b": true}'`)

	l.run(1, `
- salt: {target: "L@a,b and G@os:Debian and not L@x and not ( G@k:v or L@y )", function: test.version}
- salt: {target: "( L@a,b,typo ) and G@os:Debian", function: test.version}
`)

	assert.Contains(t, l.calls()[1].arguments, "L@b")
	assert.Equal(t, "typo: did not answer: the target lists it, and Salt knows no such minion", l.Result("out").Steps[1].Message)
}

func TestDiscoverBringsBackAForgottenHost(t *testing.T) {
	l := newLab(t)
	l.Write("grains.item", `echo '{"cfg1": {}, "cmp1.lab": {}}'`)

	out := l.run(0, `
- {inventory: forget, hosts: cmp1}
- discover:
- {cmd: 'echo "$SEATRIAL_HOST" >>"$RECORDS/reached"', hosts: "role:salt_minion and cmp*"}
`)

	assert.Equal(t, "cmp1\n", l.Read("reached"))
	assert.Regexp(t, `cmp1.* (back|forgotten)`, out.String())
}

func TestDiscoverFailsOnASilentMinion(t *testing.T) {
	l := newLab(t)
	l.Write("grains.item", `echo '{"cfg1": {}, "dead": "Minion did not return. [No response]"}'`)
	assert.Contains(t, l.run(1, "- discover:").Stdout, "dead: did not answer")
}
