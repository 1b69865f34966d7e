package remote_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/labs"
	"github.com/seatrial/seatrial/fixtures/need"
	"github.com/seatrial/seatrial/fixtures/sshd"
	"github.com/seatrial/seatrial/fixtures/tools"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/remote"
	"github.com/seatrial/seatrial/underlay/ssh"
)

func logIn(t *testing.T, server *sshd.Server, user string, changes ...func(*scenarios.SSH)) *underlay.Host {
	t.Helper()
	spec := server.Host("node")
	spec.SSH.User = user
	for _, change := range changes {
		change(&spec.SSH)
	}
	return labs.Up(t, ssh.New(), spec).Hosts[0]
}

// byOpenSSH returns what `ssh host script` prints.
func byOpenSSH(t *testing.T, server *sshd.Server, user, script string) string {
	t.Helper()
	text, err := exec.Command(tools.Path(t, "ssh"), "-F", server.ClientConfig, "-l", user, server.IPs[0], script).CombinedOutput()
	require.NoError(t, err, string(text))
	return string(text)
}

func writeHome(t *testing.T, server *sshd.Server, user, name, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(server.HomeOf(user), name), []byte(text), 0o644))
}

var logins = []sshd.User{{Name: "bash"}, {Name: "dash", Shell: "/bin/dash"}}

func TestCommandsOnOpenSSH(t *testing.T) {
	t.Parallel()
	server := sshd.New(t, sshd.Options{Users: logins})
	for _, user := range logins {
		t.Run(user.Name, func(t *testing.T) {
			t.Parallel()
			checkCommands(t, logIn(t, server, user.Name))
		})
	}
}

func TestCommandsOnBusyboxAndDropbear(t *testing.T) {
	t.Parallel()
	checkCommands(t, logIn(t, sshd.New(t, sshd.Options{Busybox: true}), "root"))
}

// Red Hat and macOS have bash as sh.
func TestCommandsWhereShIsBash(t *testing.T) {
	t.Parallel()
	server := sshd.New(t, sshd.Options{Users: logins})
	byOpenSSH(t, server, "root", `mkdir /run/up /run/work && ln -s bash /run/up/sh && bin=$(realpath /bin) &&
		mount -t overlay -o "lowerdir=$bin,upperdir=/run/up,workdir=/run/work" bin "$bin"`)
	require.Equal(t, "bash\n", byOpenSSH(t, server, "root", "readlink /bin/sh"))
	checkCommands(t, logIn(t, server, "bash"))
}

// withoutPrograms gives the user bash a PATH that lacks them.
func withoutPrograms(t *testing.T, server *sshd.Server, names string) {
	t.Helper()
	byOpenSSH(t, server, "bash", "mkdir bin && ln -s /usr/bin/* bin && (cd bin && rm -f "+names+") && echo 'PATH=~/bin' >.bashrc")
}

func TestCommandsWithPerlForSetsidAndPsForProc(t *testing.T) {
	need.Tool(t, "perl")
	need.Tool(t, "ps")
	remote.HideProc(t)
	server := sshd.New(t, sshd.Options{Users: logins})
	withoutPrograms(t, server, "setsid")
	host := logIn(t, server, "bash")
	assert.Equal(t, "leader\n", output(t, host, `command -v setsid; env | grep PERL_BAD[L]ANG; [ $(ps -o sid= -p $$) = $$ ] && echo leader`))
	_, err := cancelled(t, host, underlay.Command{Script: "(trap '' TERM; exec sleep 600) & echo $! $$ >pids; echo ready; wait"})
	require.NotErrorIs(t, err, underlay.ErrStillRunning)
	assertDead(t, host)
	_, err = host.Run(t.Context(), "", underlay.Command{Script: "kill -9 $PPID; sleep 600"})
	require.ErrorIs(t, err, underlay.ErrLost)
	_, code := run(t, host, underlay.Command{Script: "kill -INT $$"})
	assert.Equal(t, 130, code)
}

func TestAHostWithNeitherSetsidNorPerlSaysSo(t *testing.T) {
	t.Parallel()
	server := sshd.New(t, sshd.Options{Users: logins})
	withoutPrograms(t, server, "setsid perl")
	_, err := logIn(t, server, "bash").Run(t.Context(), "", underlay.Command{Script: "true"})
	assert.ErrorContains(t, err, "expected setsid or perl")
}

func TestACommandSeesWhatItWouldUnderSSH(t *testing.T) {
	t.Parallel()
	server := sshd.New(t, sshd.Options{Users: logins})
	// The client's port differs, and $_ is whatever ran last.
	const probe = `env | grep -v '^_=' | sed '/^SSH_C/s/ [0-9]* / /' | sort; pwd; umask; ulimit -n; echo "$0 $# $- $UNEXPORTED"
		ls /proc/self/fd; grep -E '^Sig(Ign|Blk)' /proc/self/status; test -t 0 || test -t 1 || echo no terminal; greet 2>/dev/null; true`
	compare := func(user string, host *underlay.Host) string {
		t.Helper()
		want := byOpenSSH(t, server, user, probe)
		assert.Equal(t, want, output(t, host, probe), user)
		return want
	}
	compare("dash", logIn(t, server, "dash"))
	compare("bash", logIn(t, server, "bash"))

	byOpenSSH(t, server, "bash", "mkdir -p work/work")
	const bashrc = `export TIMES=x$TIMES PATH=/opt/x:$PATH; UNEXPORTED=1; unset LOGNAME
		greet() { echo hello; }; umask 027; ulimit -n 500; cd work` + "\n"
	writeHome(t, server, "bash", ".bashrc", bashrc)
	host := logIn(t, server, "bash")
	assert.Contains(t, compare("bash", host), "\nTIMES=x\n")

	writeHome(t, server, "bash", ".bashrc", bashrc+"export EDITED=1\n")
	assert.Contains(t, compare("bash", host), "EDITED=1")
}

func TestResetPicksUpNewGroups(t *testing.T) {
	t.Parallel()
	server := sshd.New(t, sshd.Options{Users: logins})
	host := logIn(t, server, "bash")
	assert.Equal(t, "bash\n", output(t, host, "id -Gn"))
	byOpenSSH(t, server, "root", `{ cat /etc/group; echo docker:x:4242:bash; } >/run/group && mount --bind /run/group /etc/group`)
	assert.Equal(t, "bash\n", output(t, host, "id -Gn"))
	host.Reset()
	assert.Equal(t, "bash docker\n", output(t, host, "id -Gn"))
}

func TestAHostWhoseLoginsHaveBecomeSlowIsStillReached(t *testing.T) {
	t.Parallel()
	server := sshd.New(t, sshd.Options{Users: logins})
	host := logIn(t, server, "bash")
	output(t, host, "echo sleep 4 >.bashrc")
	host.Reset()
	assert.NoError(t, host.Reach(t.Context()))
}
