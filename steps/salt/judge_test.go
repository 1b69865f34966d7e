package salt

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/samples"
)

var (
	stateRun     = request{target: "*", function: "state.sls"}
	functionCall = request{target: "*", function: "service.restart"}
	batchedCall  = request{target: "*", function: "pkg.install", batch: "1"}
	orchestrated = request{function: orchestrate}
)

const (
	goodState = `"pkg_|-tools_|-curl_|-installed": {"result": true, "comment": "ok", "changes": {}}`
	badState  = `"service_|-web_|-nginx_|-running": {"result": false, "comment": "port 80 is taken", "__run_num__": 1}`
)

func judged(q request, output string, code int) error {
	j := newJudge(q)
	j.read(iotest.HalfReader(strings.NewReader(output)))
	return j.verdict(code)
}

func TestVerdicts(t *testing.T) {
	for name, test := range map[string]struct {
		request
		output, failure string
		code            int
	}{
		"states":              {request: stateRun, output: "Executing job with jid 1\n------\n\n{\"a\": {" + goodState + "}}\n{\n \"b\": {" + goodState + "}\n}\n"},
		"two on one line":     {request: stateRun, output: `{"a": true}{"b": {` + badState + `}}`, failure: "b: web (service.running): port 80 is taken"},
		"failed state":        {request: stateRun, output: `{"a": {` + goodState + `}, "b": {` + goodState + `,` + badState + `}}`, failure: "b: web (service.running): port 80 is taken"},
		"plain state id":      {request: stateRun, output: `{"a": {"web": {"result": false}}}`, failure: "a: web: it failed without a comment"},
		"comments in a list":  {request: stateRun, output: `{"a": {"web": {"result": false, "comment": ["one", "two"]}}}`, failure: "a: web: one\ntwo"},
		"odd result":          {request: stateRun, output: `{"a": {` + goodState + `, "x_|-y_|-y_|-z": {"result": "maybe"}}}`, failure: "a: y (x.z): it failed without a comment"},
		"no result":           {request: stateRun, output: `{"a": {` + goodState + `, "x_|-y_|-y_|-z": {}}}`, failure: "a: y (x.z): it failed without a comment"},
		"null result":         {request: stateRun, output: `{"a": {"web": {"result": null}}}`},
		"result in changes":   {request: stateRun, output: `{"a": {"web": {"result": true, "changes": {"probe": {"result": false}, "retcode": 3, "n": NaN}}}}`},
		"phrase in a comment": {request: stateRun, output: `{"a": {"web": {"result": true, "comment": "Failed: 2, Minion did not return"}}}`},
		"list of errors":      {request: stateRun, output: `{"a": ["ID web is not a dictionary"]}`, failure: "a: no state ran: ID web is not a dictionary"},
		"empty list":          {request: stateRun, output: `{"a": []}`, failure: "a: no state ran: the answer holds none"},
		"empty answer":        {request: stateRun, output: `{"a": {}}`, failure: "a: no state ran: the answer holds none"},
		"only a retcode":      {request: stateRun, output: `{"a": {"retcode": 0}}`, failure: "a: no state ran: the answer holds none"},
		"null answer":         {request: stateRun, output: `{"a": null}`, failure: "a: no state ran: null"},
		"silent minion":       {request: functionCall, output: `{"a": true, "b": "Minion did not return. [Not connected]"}`, failure: "b: did not answer: Minion did not return. [Not connected]"},
		"silent, named jid":   {request: functionCall, output: `{"a": true, "jid": "Minion did not return."}`, failure: "jid: did not answer: Minion did not return."},
		"wrapper":             {request: stateRun, output: `{"a": {"ret": {` + goodState + `}, "retcode": 0, "jid": "1"}}`},
		"wrapped failure":     {request: stateRun, output: `{"a": {"ret": {` + badState + `}, "retcode": 0, "jid": "1"}}`, failure: "a: web (service.running): port 80 is taken"},
		"wrapped retcode":     {request: functionCall, output: `{"a": {"ret": "", "retcode": 7, "jid": "1"}}`, failure: "a: retcode 7"},
		"retcode of a batch":  {request: batchedCall, output: `{"a": "", "jid": "1", "retcode": 2}`, failure: "a: retcode 2"},
		"retcode is no one":   {request: functionCall, output: `{"retcode": 0, "jid": "1"}`, failure: "expected an answer from salt, found none (exit code 0)"},
		"retcode among ids":   {request: stateRun, output: `{"a": {` + goodState + `, "retcode": 0}, "retcode": 0}`},
		"false":               {request: functionCall, output: `{"a": false}`, failure: "a: service.restart returned false"},
		"result false":        {request: functionCall, output: `{"a": {"result": false, "comment": "no such unit"}}`, failure: "a: no such unit"},
		"data of a function":  {request: functionCall, output: `{"a": ["libgpg-error0"], "b": {}, "c": "", "d": null, "e": 3, "f": {"probe": {"result": 9}}}`},
		"no such function":    {request: functionCall, output: `{"a": "'service.restart' is not available."}`, failure: "a: 'service.restart' is not available."},
		"error of a module":   {request: functionCall, output: `{"a": "ERROR: no such unit"}`, failure: "a: ERROR: no such unit"},
		"output of a command": {request: request{target: "*", function: "cmd.run"}, output: `{"a": "ERROR: only a log line"}`},
		"cmd.run_all":         {request: request{target: "*", function: "cmd.run_all"}, output: `{"a": {"retcode": 1, "stderr": "no"}}`, failure: "a: retcode 1\nno"},
		"cmd.retcode":         {request: request{target: "*", function: "cmd.retcode"}, output: `{"a": 0, "b": 4}`, failure: "b: retcode 4"},
		"exit code":           {request: functionCall, output: `{"a": true}`, code: 11, failure: "salt exited with 11"},
		"nothing":             {request: functionCall, failure: "expected an answer from salt, found none (exit code 0)"},
		"no minions":          {request: functionCall, output: "{}\n", failure: "expected an answer from salt, found none (exit code 0)"},
		"only text":           {request: functionCall, output: "Permission denied\n", code: 2, failure: `expected an answer from salt, found "Permission denied" (exit code 2)`},
		"cut short":           {request: stateRun, output: `{"a": true}` + "\n" + `{"b": {` + goodState, failure: "cannot read Salt's output: it ends in the middle of a document"},
		"not JSON":            {request: stateRun, output: `{"a": true}` + "\n{'b': False}\n", failure: `cannot read Salt's output: expected a string, found '\''`},
		"too deep":            {request: functionCall, output: `{"a": ` + strings.Repeat("[", 999), failure: "cannot read Salt's output: it nests too deeply"},
		"not sent":            {request: batchedCall, output: "Minion b did not respond. No job will be sent.\n{\"a\": true}", failure: "b: did not answer, so no job was sent to it"},
		"job lost":            {request: batchedCall, output: "{\"a\": true}\nMinion '%s' failed to respond to job sent b\n", failure: "b: did not answer the job"},
		"left out of a batch": {request: batchedCall, output: "Executing run on [u'a', u'b']\n{\"a\": true}", failure: "b: did not answer: it was targeted, and is not in Salt's output"},
		"lost in a batch":     {request: batchedCall, output: `{"a": {}}`, failure: "a: did not answer: batch mode gave {} for it"},
		"nothing to install":  {request: batchedCall, output: `{"a": {}, "retcode": 0}`},
		"left out of a list":  {request: request{target: "L@a,b", function: "test.ping"}, output: `{"a": true}`, failure: "b: did not answer: it was targeted, and is not in Salt's output"},
		"text summary":        {request: stateRun, output: "\x1b[0;32ma:\x1b[0m\n----------\nSucceeded: 2\nFailed:    0\n"},
		"text false":          {request: functionCall, output: "a:\n    True\nb:\n    False\n", failure: "b: service.restart returned false"},
		"text error":          {request: functionCall, output: "a:\n    True\nb:\n    it broke\n", failure: "b: did not answer: it was targeted, and is not in Salt's output"},
		"text retcode":        {request: functionCall, output: "a:\n    True\nretcode:\n    1\n", failure: "retcode 1"},
		"event sent":          {request: request{function: "event.send"}, output: "true\n"},
		"event not sent":      {request: request{function: "event.send"}, output: "false\n", failure: "the master: event.send returned false"},
		"orchestration":       {request: orchestrated, output: `{"data": {"m": {` + goodState + `}, "retcode": 0}, "outputter": "highstate", "retcode": 0}`},
		"orchestration error": {request: orchestrated, output: `{"outputter": "highstate", "data": {"m": ["No matching sls found for 'x'"]}}`, failure: "m: no state ran: No matching sls found for 'x'"},
		"nested failure": {
			request: orchestrated, failure: "m: up (salt.state): Run failed\nweb1: web (service.running): port 80 is taken",
			output: `{"data": {"m": {"salt_|-up_|-up_|-state": {"result": false, "comment": "Run failed", "changes": {"ret": {"web1": {` + badState + `}}}}}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if err := judged(test.request, test.output, test.code); test.failure == "" {
				assert.NoError(t, err)
			} else {
				assert.EqualError(t, err, test.failure)
			}
		})
	}
}

func TestAnswersOfFunctions(t *testing.T) {
	calling := func(function string, expected ...string) request {
		return request{target: "*", function: function, expected: expected}
	}
	inBatch := func(q request) request {
		q.batch = "1"
		return q
	}
	ignoring := request{target: "*", function: runAll, arguments: []word{{text: "ignore_retcode=True"}}}

	for name, test := range map[string]struct {
		request
		output, failure string
	}{
		"never started":        {calling(runAll), `{"a": "ERROR: anything"}`, "a: ERROR: anything"},
		"never started, text":  {calling("cmd.run_stdout"), `{"a": "ERROR: Specified cwd 'x' is bad"}`, "a: ERROR: Specified cwd 'x' is bad"},
		"killed":               {calling("cmd.run_stdout"), `{"a": "x : Timed out after 2 seconds"}`, "a: x : Timed out after 2 seconds"},
		"in the background":    {calling(runAll), `{"a": {"retcode": null, "stdout": ""}}`, ""},
		"ignore_retcode":       {ignoring, `{"a": {"retcode": 2, "stdout": ""}}`, ""},
		"killed all the same":  {ignoring, `{"a": {"retcode": 1, "stdout": "x : Timed out after 2 seconds"}}`, "a: x : Timed out after 2 seconds"},
		"broken pillar":        {calling("pillar.items"), `{"a": {"_errors": ["no top"], "k": 1}}`, "a: the answer holds _errors: no top"},
		"nothing copied":       {calling("cp.get_dir"), `{"a": []}`, "a: cp.get_dir copied nothing: its source or the folder of its destination is missing"},
		"not UTF-8":            {calling(runAll), `{"message": "bad byte", "error": "` + notSerialized + `"}`, "Salt could not write a minion's answer as JSON, so it was not seen: bad byte"},
		"a minion named error": {calling("pkg.install"), `{"error": "ERROR: no"}`, "error: ERROR: no"},
		"false in changes":     {stateRun, `{"a": {"x_|-y_|-y_|-z": {"result": true, "changes": {"p": {"result": false, "comment": "c"}}}}}`, ""},
		"expected code":        {inBatch(calling("cmd.retcode", "3")), `{"a": 3, "retcode": 3}`, ""},
		"another code":         {calling("cmd.retcode", "3"), `{"a": 0}`, "a: expected 3, found 0"},
		"expected output":      {calling(runAll, "up"), `{"a": {"retcode": 0, "stdout": "up"}}`, ""},
		"and a bad code":       {calling(runAll, "up"), `{"a": {"retcode": 1, "stdout": "up"}}`, "a: retcode 1\nup"},
		"expected, and dead":   {inBatch(calling("test.false", "false")), `{"a": {}}`, "a: expected false, found a mapping"},
		"expected, and silent": {calling("test.false", "false"), `{"a": false, "b": "Minion did not return."}`, "b: did not answer: Minion did not return."},
	} {
		t.Run(name, func(t *testing.T) {
			err := judged(test.request, test.output, 0)

			if test.failure == "" {
				assert.NoError(t, err)
			} else {
				assert.EqualError(t, err, test.failure)
			}
		})
	}
}

func TestAFailureThatAnOrchestrationAllowsIsNoted(t *testing.T) {
	for _, fields := range []string{
		`"changes": {"ret": {"a": "Error: pkg.installed"}}`,
		`"changes": {"ret": {"a": {` + badState + `}}}`,
		`"comment": "States ran successfully.\nFailures:\n    a"`,
	} {
		j := newJudge(orchestrated)
		j.read(strings.NewReader(`{"data": {"m": {"salt_|-up_|-up_|-state": {"result": true, ` + fields + `}}}}`))

		assert.NoError(t, j.verdict(0), fields)
		assert.Equal(t, []string{"up (salt.state)"}, j.allowed, fields)
	}
}

func TestSamples(t *testing.T) {
	for _, cells := range samples.Index(t, "salt", 10) {
		output, err := os.ReadFile(samples.Dir(t, "salt", cells[0]))
		require.NoError(t, err)
		for _, q := range []request{stateRun, functionCall, batchedCall} {
			err := judged(q, string(output), 0)
			assert.Equal(t, cells[1] == "pass", err == nil, "%s as %s: %v", cells[0], q.function, err)
		}
	}
}

func TestTheFirstFailureOfARunIsNamedFirst(t *testing.T) {
	var states []string
	for order := 999; order >= 0; order-- {
		states = append(states, fmt.Sprintf(`"id%d": {"result": false, "comment": "no", "__run_num__": %[1]d}`, order))
	}
	lines := strings.Split(judged(stateRun, `{"a": {`+strings.Join(states, ",")+`}}`, 0).Error(), "\n")
	assert.Equal(t, []string{"a: id0: no", "a: id1: no"}, lines[:2])
	assert.Equal(t, []string{"and 980 more failures; see the log"}, lines[mostNamed:])
}

func TestNoLineOfACommentIsCutInTwo(t *testing.T) {
	for _, filler := range []string{"x", `\u00e9`, `\ud83d\ude00`} {
		comment := `first\n` + strings.Repeat(filler, longestText)
		assert.EqualError(t, judged(stateRun, `{"a": {"id": {"result": false, "comment": "`+comment+`"}}}`, 0), "a: id: first\n…")
	}
}

// repeated is a text many times over. It notes the most memory in use while it is read.
type repeated struct {
	text  string
	times int
	peak  *uint64
	rest  string
}

func (r *repeated) Read(p []byte) (int, error) {
	if r.rest == "" {
		if r.times--; r.times < 0 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			*r.peak = max(*r.peak, stats.HeapAlloc)
			return 0, io.EOF
		}
		r.rest = r.text
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func TestMemoryDoesNotGrowWithTheOutput(t *testing.T) {
	var before, peak uint64
	_, _ = (&repeated{peak: &before}).Read(nil)
	large := func(text string) io.Reader {
		return &repeated{text: strings.Repeat(text, 64<<10/len(text)), times: 128, peak: &peak}
	}
	j := newJudge(stateRun)
	j.read(io.MultiReader(
		large("x"), strings.NewReader("\n"+`{"a": {"id": {"result": true, "comment": "`), large("x"), strings.NewReader(`"}, `),
		large(badState+","), strings.NewReader(goodState+`}, "b": [`), large(`"`+strings.Repeat("y", 99)+`",`), strings.NewReader(`""]}`)))
	assert.ErrorContains(t, j.verdict(0), "port 80 is taken")
	assert.False(t, j.garbled)
	assert.Less(t, peak, before+4<<20, "each of the four parts is 8 MiB")
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		`{"a": {` + goodState + `,` + badState + `}}`, "Executing run on ['a']\n\na:\n    True\nretcode:\n    0\n",
		`{"data": {"m": {"ret": ["\u00e9\"", -1.5e3, null]}}, "retcode": 0}`, "true\n{", "Minion b did not respond. No job will be sent.",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		for _, q := range []request{stateRun, batchedCall, orchestrated} {
			_ = judged(q, output, 0)
			require.Error(t, judged(q, output+"\n"+`{"a": {`+badState+`}}`+"\n", 0), "nothing may hide a later failure")
		}
		if json.Valid([]byte(output)) && strings.Count(output, "[")+strings.Count(output, "{") < deepest && len(output) < longestText {
			_, err := scanner{bufio.NewReader(strings.NewReader(output + "\n"))}.digest(0, nil)
			require.NoError(t, err)
		}
	})
}
