package sshconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/tools"
)

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func lookUp(t *testing.T, config, host string) (Host, error) {
	t.Setenv("HOME", t.TempDir())
	return new(Reader).Lookup(t.Context(), Query{File: write(t, filepath.Join(t.TempDir(), "config"), config), Host: host})
}

func TestAgreesWithOpenSSH(t *testing.T) {
	ssh, dir := tools.Path(t, "ssh"), t.TempDir()
	write(t, dir+"/parts/1.conf", "Port 2201\nHost db*\n  User dba\n")
	write(t, dir+"/parts/2.conf", "HostKeyAlias Second\n")
	write(t, dir+"/parts/.hidden.conf", "User hidden\n")
	write(t, dir+"/parts/1-folder.conf/inner.conf", "User inner\n")
	for name, config := range map[string]string{
		"first wins":    "Host web1\n Port 1\nHost web*\n Port 2\n User web\nHost *\n User other\n IdentityFile /a\nHost web?\n IdentityFile /b\n IdentityFile /a\n",
		"negation":      "Host * !web1 !d?1\n HostName %h.Example.TEST\n",
		"spelling":      "hOsT=web1 db1 # both\r\n\tPORT = 7\r\n user \"two\" # note\r\n IdentityFile \"/a b/c\"\n IdentityFile /d\\ e\nIdentitiesOnly yes\n",
		"proxy order":   "Host web1\n ProxyCommand nc gate 22\nHost db1\n ProxyJump none\nHost *\n ProxyJump me@a:2,b\n",
		"include":       "Host *1\n Include DIR/parts/*.conf DIR/absent\n User after\nHost *\n Port 9\n",
		"match host":    "Host web1\n HostName 10.0.0.1\nMatch host 10.0.*,other\n User inner\nMatch originalhost WEB1 !host web1\n Port 3\n",
		"match user":    "Host db1\n User dba\nMatch user dba\n Port 5432\nMatch localuser nobody-at-all\n Port 1\nMatch all\n Port 4\n",
		"match exec":    "Match exec \"test %h = web1\"\n HostName yes.test\nMatch !exec \"test %n = db1\" host *\n Port 8\n",
		"match final":   "Host web1\n HostName real.test\nHost real.test\n User late\nMatch final host *.test\n Port 6\n",
		"without final": "Host web1\n HostName real.test\nHost real.test\n User late\nMatch canonical\n Port 6\n",
	} {
		path := write(t, filepath.Join(dir, name), strings.ReplaceAll(config, "DIR", dir))
		for _, host := range []string{"web1", "db1", "other", "WEB1"} {
			t.Run(name+"/"+host, func(t *testing.T) {
				t.Setenv("HOME", t.TempDir())
				output, err := exec.Command(ssh, "-G", "-F", path, host).Output()
				require.NoError(t, err)
				theirs := map[string][]string{}
				for line := range strings.Lines(string(output)) {
					keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
					if !strings.HasPrefix(value, "~/.ssh/id_") {
						theirs[keyword] = append(theirs[keyword], value)
					}
				}
				one := func(keyword string) string { return strings.Join(theirs[keyword], "") }

				ours, err := new(Reader).Lookup(t.Context(), Query{File: path, Host: host})
				require.NoError(t, err)
				assert.Equal(t,
					[]any{one("hostname"), one("user"), one("port"), one("proxyjump"), one("proxycommand"), one("hostkeyalias"), one("identitiesonly") == "yes", theirs["identityfile"]},
					[]any{ours.HostName, ours.User, strconv.Itoa(ours.Port), strings.Join(ours.ProxyJump, ","), ours.ProxyCommand, ours.HostKeyAlias, ours.IdentitiesOnly, ours.IdentityFiles})
			})
		}
	}
}

// OpenSSH is not asked, since its releases from before March 2026 go direct.
func TestProxyJumpNoneLeavesALaterProxyCommand(t *testing.T) {
	host, err := lookUp(t, "Host web\n ProxyJump none\nHost *\n ProxyJump gate\n ProxyCommand relay %h\n", "web")
	require.NoError(t, err)

	assert.Empty(t, host.ProxyJump)
	assert.Equal(t, "relay web", host.ProxyCommand)
}

func TestChoosingAlgorithms(t *testing.T) {
	for setting, expected := range map[Algorithms]string{
		"":                "a1 a2 b",
		"+weak,a1,absent": "a1 a2 b weak",
		"^weak,b":         "weak b a1 a2",
		"-a*":             "b",
		"w*,a2":           "weak a2",
		"absent":          "a1 a2 b",
	} {
		assert.Equal(t, strings.Fields(expected), setting.Choose([]string{"a1", "a2", "b"}, []string{"weak"}), setting)
	}
}

func TestTokens(t *testing.T) {
	t.Setenv("KEYS", "/keys")
	host, err := lookUp(t, "HostName %h.test\nUser me\nPort 7\nIdentityFile ~/%r@%h\nIdentityFile ${KEYS}/%n%%\n"+
		"UserKnownHostsFile %d/a /b\nGlobalKnownHostsFile none\nIdentityAgent $KEYS\nProxyCommand nc %h %p # ${KEPT}\n", "web")
	require.NoError(t, err)
	home := os.Getenv("HOME")
	assert.Equal(t, []string{home + "/me@web.test", "/keys/web%"}, host.IdentityFiles)
	assert.Equal(t, []string{home + "/a", "/b"}, host.KnownHostsFiles)
	assert.Equal(t, "/keys", host.Agent)
	assert.Equal(t, "nc web.test 7 # ${KEPT}", host.ProxyCommand)
}

func TestTheUsersOwnFileIsTheDefault(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	write(t, home+"/.ssh/config", "Include lab\n")
	write(t, home+"/.ssh/lab", "Host web\n HostName found.test\n Port 7\n")
	host, err := new(Reader).Lookup(t.Context(), Query{Host: "web", Port: 8})
	require.NoError(t, err)
	assert.Equal(t, []any{"found.test", 8}, []any{host.HostName, host.Port})
}

func TestAnUnknownMatchIsAnErrorOnlyWhereItMatters(t *testing.T) {
	const config = "Match moonphase full\n ForwardX11 yes\n Ciphers 3des-cbc\nMatch moonphase full host web\n HostName elsewhere\n"
	host, err := lookUp(t, config, "db")
	require.NoError(t, err)
	assert.Equal(t, "db", host.HostName)
	_, err = lookUp(t, config, "web")
	assert.ErrorContains(t, err, `config:4: cannot tell whether this Match applies to web: the criterion "moonphase"`)
}

func TestErrorsNameTheLine(t *testing.T) {
	for config, expected := range map[string]string{
		"\nPort ssh2x":                     "config:2: expected a port",
		"User":                             "config:1: expected a value after User",
		`IdentityFile "/a`:                 "config:1: a quote is not closed",
		"IdentityFile /%z":                 "config:1: %z has no value",
		"HostName a;b\nProxyCommand nc %h": `config:2: %h is "a;b", which is not safe`,
		"CanonicalizeHostname yes\nCanonicalDomains lab.test": "config:2: CanonicalDomains is not supported",
	} {
		_, err := lookUp(t, config, "web")
		assert.ErrorContains(t, err, expected)
	}
	loop := filepath.Join(t.TempDir(), "loop")
	_, err := new(Reader).Lookup(t.Context(), Query{File: write(t, loop, "Include "+loop), Host: "web"})
	assert.ErrorContains(t, err, "loop:1: Include is nested")
}
