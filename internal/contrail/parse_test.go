package contrail_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	utf "golang.org/x/text/encoding/unicode"

	"github.com/seatrial/seatrial/internal/contrail"
)

const (
	control = "== Contrail control ==\ncontrol: active\n"
	table   = `Pod      Service  Original Name  Original Version  State    Id            Status
         redis                   r21               %-7s  0123456789ab  Some time
control  control  ctl-image      r21               running  ba9876543210  Up 3 days

`
	statusJSON = `{"containers": {"control.control": {"Pod": "control", "Service": "control", "State": "running",
"Env": ["KEYSTONE_PASSWORD=hunter2"]}}, "pods": {"control": [{"control": "%s"}]}, "msgs": ["vrouter kernel module is PRESENT"]}`
	page = `<?xml version="1.0"?><__NodeStatusUVE_list><NodeStatus><process_status><list><ProcessStatus><module_id>contrail-dns</module_id>
<state>%s</state><connection_infos><list><ConnectionInfo><type>Collector</type><name/><status>%s</status><description>other</description>
</ConnectionInfo></list></connection_infos><description>%s</description></ProcessStatus></list></process_status></NodeStatus></__NodeStatusUVE_list>`
)

var outputs = []struct {
	name, text string
	problems   []string
}{
	{"empty", " \n", []string{"n1: unreadable (the output is empty)"}},
	{"only noise", "Connection to ntw01 closed.", []string{"n1: unreadable"}},
	{"only prose", "Hello there\nall is well", []string{"n1: unreadable"}},
	{"no such command", "bash: contrail-status: command not found", []string{"n1: unreadable (line 1: bash:"}},
	{"name forms", "a: active\nb  active\ncontrail-api:0  active\napi-0: active\nc:active\nd\tactive\ncontrail-api:1: active", nil},
	{"name forms, down", "contrail-api:0  failed\nc:inactive", []string{"n1: contrail-api:0: failed", "n1: c: inactive"}},
	{"a name that fills its column", "contrail-tor-agent-rack-seven-1active\ncontrail-tor-agent-rack-seven-2inactive", []string{"n1: contrail-tor-agent-rack-seven-2: inactive"}},
	{"reason", "a: initializing (DB:x[] (old) down ) (disabled on boot)", []string{"n1: a: initializing (DB:x[] (old) down)"}},
	{"timeout", "a: timeout", []string{"n1: a: timeout"}},
	{"other words", control + "a: BACKOFF\nb:sleeping\nc: activex", []string{"n1: control/a: BACKOFF", "n1: control/b: sleeping", "n1: control/c: activex"}},
	{"another word first", "contrail-api: starting\ncontrail-dns: active", []string{"n1: contrail-api: starting"}},
	{"another word first, short name", "api: starting\ndns: active", []string{"n1: api: starting"}},
	{"disabled on boot", "a: active   (disabled on boot)\nb: inactive (disabled on boot)", []string{"n1: b: inactive"}},
	{"detail", "a  active   pid 7, uptime 0:01:02\nb  failed   Exited too quickly", []string{"n1: b: failed (Exited too quickly)"}},
	{"active in prose", control + "dns: active no more", []string{"n1: unreadable"}},
	{"init.d and supervisor", "contrail-database: inactive\ncontrail-database  active", nil},
	{"supervisor's is down", "contrail-database: active\ncontrail-database  inactive", []string{"n1: contrail-database: inactive"}},
	{"a name in two sections", "== Contrail config ==\nnodemgr: inactive\n" + control + "nodemgr: active", []string{"n1: config/nodemgr: inactive"}},
	{"table", fmt.Sprintf(table, "running") + control, nil},
	{"a container only in the table", fmt.Sprintf(table, "exited") + control, []string{"n1: redis: exited (Some time)"}},
	{"a container in a new state", fmt.Sprintf(table, "odd") + control, []string{"n1: redis: odd"}},
	{"a table that lost its spaces", "Pod Service Original Name State Status\nconfig stats x paused Up\n" + control, []string{"n1: config/stats: paused"}},
	{"cut after the table", fmt.Sprintf(table, "running"), []string{"n1: unreadable"}},
	{"cut ahead of a section", fmt.Sprintf(table, "running") + "== Contrail webui ==\nweb: active", []string{"n1: control/control: missing"}},
	{"cut after a heading", control + "== Contrail config ==", []string{"n1: config: unreadable"}},
	{"cut in a line", control + "dns:\nnamed: active", []string{"n1: unreadable (line 3: dns:)"}},
	{"a section that may be empty", "== Contrail device-manager ==\n\n" + control, nil},
	{"noise", "root@ntw01:~# contrail-status\nWARNING: x\n" + control + "DEBUG: Socket Connection error : refused\nsupervisor-control: ['x']\nConnection to x closed.\n[me@ntw01 ~]$ ", nil},
	{"a banner", "Welcome to the lab\nAuthorized only\n" + control, nil},
	{"a bare prompt", control + "ntw01# sudo contrail-status\n" + control, nil},
	{"bad news ahead of the status", "[1] contrail-api is inactive\n" + control, []string{"n1: unreadable (line 1"}},
	{"a crash", control + "Traceback (most recent call last):", []string{"n1: unreadable"}},
	{"no vRouter", "vRouter is NOT PRESENT\n" + control, []string{"n1: vrouter/driver: missing"}},
	{"no driver", "vrouter driver is not PRESENT but agent pod is present\n" + control, []string{"n1: vrouter/driver: missing"}},
	{"core files", control + "========Run time service failures=============\n/var/crashes/core.1", nil},
	{"doctrail through Salt", `ntw01.lab:
     FOR NODE controller
    ********************
    == Contrail Config ==
    contrail-api:   active
     FOR NODE analytics
    ********************
    contrail-api    inactive
     FOR NODE analyticsdb
    ********************
ntw02:
    Minion did not return. [No response]
ntw03:
`, []string{"ntw01.lab [analytics]: contrail-api: inactive", "ntw01.lab [analyticsdb]: unreadable", "ntw02: unreadable (line 12: Minion did", "ntw03: unreadable"}},
	{"Salt in batches", "Executing run on ['a']\n\njid:\n    2026\nretcode:\n    0\na:\n    dns: active\nretcode:\n    0\nb:\n    dns: active", nil},
	{"Salt's retcode", "a:\n    ----------\n    retcode:\n        1\n    stdout:\n        dns: active", []string{"a: unreadable (the command exited with 1)"}},
	{"Salt's dead minion", "Minion 'b' did not respond. No job will be sent.\na:\n    dns: active", []string{"n1: unreadable"}},
	{"Salt's JSON", `{"a": "dns: active"}` + "\n" + `{"b": {"ret": "dns: failed"}, "c": false, "d": {}}`, []string{"b: dns: failed", "c: unreadable", "d: unreadable"}},
	{"JSON", fmt.Sprintf(statusJSON, "active"), nil},
	{"JSON, down", fmt.Sprintf(statusJSON, "initializing (No BGP)"), []string{"n1: control/control: initializing (No BGP)"}},
	{"JSON through Salt", "a:\n    " + fmt.Sprintf(statusJSON, "active") + "\nb:\n    " + fmt.Sprintf(statusJSON, "timeout"), []string{"b: control/control: timeout"}},
	{"JSON without its end", statusJSON[:len(statusJSON)-9], []string{"n1: unreadable (line 1: the JSON"}},
	{"JSON without its start", statusJSON[20:], []string{"n1: unreadable"}},
	{"introspect", fmt.Sprintf(page, "Functional", "Up", ""), nil},
	{"introspect with a reason", fmt.Sprintf(page, "Non-Functional", "Up", "No config"), []string{"n1: contrail-dns: initializing (No config)"}},
	{"introspect with a connection down", fmt.Sprintf(page, "Non-Functional", "Down", ""), []string{"n1: contrail-dns: initializing (Collector connection down)"}},
	{"introspect with no status", `<?xml version="1.0"?><SandeshUVECacheResp/>`, []string{"n1: unreadable"}},
	{"introspect cut short", fmt.Sprintf(page, "Functional", "Up", "")[:400], []string{"n1: unreadable"}},
}

func TestOutputs(t *testing.T) {
	utf16 := utf.UTF16(utf.LittleEndian, utf.UseBOM).NewEncoder()
	for _, c := range outputs {
		t.Run(c.name, func(t *testing.T) {
			verdict := judge(contrail.Rules{}, c.text)
			assertProblems(t, verdict, c.problems...)
			assert.NotContains(t, fmt.Sprint(verdict), "hunter2")

			windows := strings.ReplaceAll(c.text, "\n", "\r\n")
			wide, err := utf16.String(windows)
			require.NoError(t, err)
			coloured := "\x1b[0;32m" + strings.ReplaceAll(c.text, "\n", "\x1b[0;0m\n\x1b[0;32m")
			for _, saved := range []string{"\ufeff" + windows, wide, coloured} {
				assert.Equal(t, verdict, judge(contrail.Rules{}, saved))
			}
		})
	}
}

func TestCoreFilesAreWarnings(t *testing.T) {
	verdict := judge(contrail.Rules{}, control+"=====Run time service failures=====\n/var/crashes/core.1\n")
	assert.Equal(t, []string{"n1: core file /var/crashes/core.1"}, verdict.Warnings)
}

func TestTooMuchOutputIsUnreadable(t *testing.T) {
	assertProblems(t, judge(contrail.Rules{}, control+strings.Repeat(" ", contrail.MaxOutput)), "n1: unreadable")
	assertProblems(t, judge(contrail.Rules{}, control+strings.Repeat("dns: active\n", 200_000)), "n1: unreadable")
}

func FuzzParse(f *testing.F) {
	for _, c := range outputs {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		require.NotEmpty(t, contrail.Parse("n1", []byte(text)))
		verdict := judge(contrail.Rules{}, text)
		_, err := json.Marshal(verdict)
		require.NoError(t, err)
		for _, problem := range verdict.Problems {
			require.True(t, utf8.ValidString(problem.String()))
			require.False(t, strings.ContainsFunc(problem.String(), unicode.IsControl), "%q", problem)
		}
		if verdict.Healthy {
			require.Positive(t, verdict.Services)
		}
		// In plain text, nothing that comes ahead of a failed service may hide it.
		if plain := !strings.ContainsAny(text, "<\x1b") && utf8.ValidString(text); plain {
			require.False(t, judge(contrail.Rules{}, text+"\n== Contrail control ==\ncontrol: failed\n").Healthy)
		}
	})
}
