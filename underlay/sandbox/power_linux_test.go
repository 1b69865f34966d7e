package sandbox

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inSandbox goes before a power command, so that no fault of the driver can aim one at the machine.
const inSandbox = "grep -q seatrial-sandbox-host /proc/1/cmdline && "

func reboot(t *testing.T, host testHost, command string) {
	t.Helper()
	before := host.run("cat " + bootID)
	_, _ = host.try(inSandbox + command)
	host.await("test $(cat " + bootID + ") != " + before)
}

func awaitOff(t *testing.T, host testHost) {
	t.Helper()
	eventually(t, func() error {
		if _, err := host.try("true"); err == nil || !strings.Contains(err.Error(), "powered off") {
			return errors.Join(errors.New("the host is not off"), err)
		}
		return nil
	})
}

func TestRebootKeepsFilesAndEndsProcesses(t *testing.T) {
	hosts := up(t, newSite(t.TempDir(), 2))
	host, neighbour := hosts[0], hosts[1].run("cat "+bootID)
	host.run(`printf '#!/bin/sh\necho boot >>/var/boots\n' >/etc/rc.local; chmod +x /etc/rc.local; echo '192.0.2.9 vip' >>/etc/hosts`)

	for i, command := range []string{"reboot", "/sbin/reboot -f", "shutdown -r now", "systemctl --no-wall reboot"} {
		host.run("touch /tmp/gone /run/gone ~/kept /var/tmp/kept; setsid sleep 600 >/dev/null 2>&1 &")
		reboot(t, host, command)
		host.await(fmt.Sprintf("test $(wc -l </var/boots) = %d", i+1))
		host.run("rm ~/kept /var/tmp/kept && test ! -e /tmp/gone && test ! -e /run/gone && grep vip /etc/hosts")
		host.refuse("grep -x sleep /proc/[0-9]*/comm")
	}
	assert.Equal(t, neighbour, hosts[1].run("cat "+bootID))
}

func TestAHostPowersItselfOff(t *testing.T) {
	site := newSite(t.TempDir(), 1)
	host := up(t, site)[0]

	for _, command := range []string{"poweroff", "halt", "shutdown -h now", "systemctl poweroff", "reboot -p"} {
		_, _ = host.try(inSandbox + command)
		awaitOff(t, host)
		require.NoError(t, driver{}.Alive(t.Context(), site))
		require.NoError(t, driver{}.Power(t.Context(), site, site.Hosts[0], true))
		host.run("true")
	}
}

func TestWhatDoesNotShutAHostDown(t *testing.T) {
	host := up(t, newSite(t.TempDir(), 1))[0]
	before := host.run("cat " + bootID)

	host.run(inSandbox + "reboot --help && shutdown -k now && kill -HUP 1 && kill -INT 1")
	host.run(inSandbox + "shutdown -r +5 && test -s /run/shutdown.pid && shutdown -c && test ! -e /run/shutdown.pid")
	assert.Contains(t, host.refuse(inSandbox+"shutdown -r 23:00"), "expected now or +MINUTES")
	assert.Contains(t, host.refuse(inSandbox+"systemctl restart reboot"), "no systemd")
	assert.Regexp(t, `^systemd 0 .*\n\S`, host.run(inSandbox+"systemctl --version"))

	assert.Equal(t, before, host.run("sleep 1; cat "+bootID))
}

func TestPowerCanBeRepeated(t *testing.T) {
	site := newSite(t.TempDir(), 1)
	host := up(t, site)[0]
	power := func(on bool) { require.NoError(t, driver{}.Power(t.Context(), site, site.Hosts[0], on)) }
	before := host.run("echo kept >/etc/note; cat " + bootID)

	power(true)
	assert.Equal(t, before, host.run("cat "+bootID))
	power(false)
	power(false)
	awaitOff(t, host)
	power(true)
	assert.NotEqual(t, before, host.run("cat "+bootID))
	assert.Equal(t, "kept", host.run("cat /etc/note"))
}

func TestBusyboxRebootsAndPowersOff(t *testing.T) {
	site := newSite(t.TempDir(), 1)
	busybox := withBusybox(t, site)
	host := up(t, site)[0]

	reboot(t, host, busybox+" reboot -n")
	_, _ = host.try(inSandbox + busybox + " poweroff -n")
	awaitOff(t, host)
}
