package baremetal_test

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/rack"
)

const powerSteps = `steps:
  - {power: "off", hosts: node}
  - {power: "off", hosts: node}
  - {power: "on", hosts: node}
  - {power: "on", hosts: node}
  - {power: {state: cycle, boot: pxe}, hosts: node}
  - {power: cycle, hosts: node}
`

var powerEvents = []string{"boot pxe", "off", "boot disk", "off", "boot pxe", "off", "boot disk"}

func TestIPMIDoesEachThingOnce(t *testing.T) {
	b := newBench(t)
	b.write("provision: pxe, "+bmc(b.machine.IPMI(t), "privilege: operator", "cipher_suite: 3"), powerSteps)
	b.run(0, "--allow-reimage")
	assert.Equal(t, powerEvents, b.machine.Events())
	assert.True(t, b.machine.On(), "teardown leaves metal as it is")
}

func TestRedfishCopesWithVendorHabits(t *testing.T) {
	t.Parallel()
	for name, habits := range map[string]rack.Habits{
		"plain":               {},
		"an ETag and tasks":   {NeedsETag: true, Tasks: true, ResetTypes: []string{"ForceOn", "ForceOff"}},
		"only a power button": {ResetTypes: []string{"PushPowerButton", "Nmi"}, ActionInfo: true, NoSessions: true},
		"often busy":          {Busy: 13},
		"a settings object":   {SettingsObject: true, NeedsETag: true},
		"a strong ETag":       {ETag: "strong", NeedsETag: true},
		"no ETag":             {ETag: "none"},
		"iLO in self-test":    {Maker: "HPE", InSelfTest: 2},
		"iDRAC":               {Maker: "Dell Inc.", Firmware: "5.10.50.00"},
		"AMI":                 {Maker: "AMI"},
		"ASRockRack":          {Maker: "ASRockRack"},
		"Supermicro":          {Maker: "Supermicro"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			service, _, url := b.redfish(habits)
			b.write("provision: pxe, firmware: uefi, "+bmc(url, "insecure: true"), powerSteps)
			b.run(0, "--allow-reimage")
			assert.Equal(t, powerEvents, b.machine.Events())
			open, _ := service.Sessions()
			assert.Zero(t, open, "logins that are still open")
		})
	}
}

func TestRedfishReplacesTheMediaInTheDrive(t *testing.T) {
	b := newBench(t)
	web := httptest.NewServer(http.FileServer(http.Dir(b.Dir)))
	defer web.Close()
	for i, habits := range []rack.Habits{{}, {PatchMedia: true}, {}} {
		iso := filepath.Base(b.Write(fmt.Sprintf("%d.iso", i), "an image"))
		_, _, url := b.redfish(habits)
		b.write(fmt.Sprintf("provision: media, prove_install: false, media: %s/%s, %s", web.URL, iso, bmc(url, "insecure: true")), "")
		b.run(0, "--allow-reimage")
		assert.Equal(t, web.URL+"/"+iso, b.machine.Media())
	}
	assert.Equal(t, []string{"boot cd", "off", "boot cd", "off", "boot cd"}, b.machine.Events())

	require.NoError(t, os.Remove(filepath.Join(b.Dir, "2.iso")))
	assert.Contains(t, b.run(3, "--allow-reimage").Stdout, "2.iso: expected the image, found 404")
	assert.Empty(t, b.machine.Events())
}

func TestRedfishNeverGuessesAmongSystems(t *testing.T) {
	b := newBench(t)
	_, _, url := b.redfish(rack.Habits{}, "1")
	b.write(bmc(url, "insecure: true"), "")
	assert.Contains(t, b.run(3).Stdout, `expected one system, found ["1" "System.Embedded.1"]`)
	b.write(bmc(url, "insecure: true", "system: '2'"), "")
	assert.Contains(t, b.run(3).Stdout, `expected the system "2"`)
	assert.Empty(t, b.machine.Events())
	for _, keys := range []string{bmc(url, "insecure: true", "system: System.Embedded.1"), bmc(url+"/redfish/v1/Systems/System.Embedded.1", "insecure: true")} {
		b.write(keys, `finally: [{power: "off", hosts: node}]`)
		b.run(0)
		assert.Equal(t, []string{"boot disk", "off"}, b.machine.Events())
	}
}

func TestRedfishVerifiesTLS(t *testing.T) {
	b := newBench(t)
	service, server, url := b.redfish(rack.Habits{})
	fingerprint := fmt.Sprintf("%x", sha256.Sum256(server.Certificate().Raw))
	b.write(bmc(url), "")
	assert.Contains(t, b.run(3).Stdout, "`fingerprint: "+fingerprint+"`")
	b.write(bmc(url, "fingerprint: "+strings.Repeat("a", 64)), "")
	assert.Contains(t, b.run(3).Stdout, "found "+fingerprint)
	_, tried := service.Sessions()
	assert.Zero(t, tried, "the password went to a server that was not trusted")

	b.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	for _, key := range []string{"ca: ca.pem", "fingerprint: 'SHA256:" + strings.ToUpper(fingerprint) + "'"} {
		b.write(bmc(url, key), "")
		b.run(0)
	}
}

func TestABrokenBMCIsTheLabsFailure(t *testing.T) {
	t.Parallel()
	ipmi := func(b *bench) string { return b.machine.IPMI(b.t) }
	for name, c := range map[string]struct {
		url            func(*bench) string
		deaf, misspelt bool
		cause          string
	}{
		"IPMI, wrong password":    {url: ipmi, misspelt: true, cause: `it refused the user "operator"`},
		"Redfish, wrong password": {url: overRedfish(rack.Habits{}), misspelt: true, cause: `it refused the user "operator"`},
		"pyghmi, wrong password":  {url: overPyghmi(rack.IPMIHabits{}), misspelt: true, cause: `it refused the user "operator"`},
		"IPMI, deaf":              {url: ipmi, deaf: true, cause: "did not act: expected the power to be on, found off (tried for 6s)"},
		"Redfish, deaf":           {url: overRedfish(rack.Habits{}), deaf: true, cause: "did not act: expected the power to be on, found off (tried for 6s)"},
		"a failed task":           {url: overRedfish(rack.Habits{Tasks: true, FailTasks: true}), cause: "its task failed: The power supply has failed."},
		"always busy":             {url: overRedfish(rack.Habits{Busy: 1}), cause: "503 Service Unavailable"},
		"no one-time boot":        {url: overRedfish(rack.Habits{StickyBoot: true}), cause: "found pxe at every boot"},
		"no way to power on":      {url: overRedfish(rack.Habits{ResetTypes: []string{"Nmi"}}), cause: `found ["Nmi"]`},
		"IPMI, silent": {cause: "it does not answer (tried for 6s)", url: func(b *bench) string {
			socket, err := net.ListenPacket("udp", "127.0.0.1:0")
			require.NoError(b.t, err)
			b.t.Cleanup(func() { _ = socket.Close() })
			return "ipmi://" + socket.LocalAddr().String()
		}},
		"Redfish, silent": {cause: "it does not answer (tried for 6s)", url: func(b *bench) string {
			socket, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(b.t, err)
			b.t.Cleanup(func() { _ = socket.Close() })
			return "redfish://" + socket.Addr().String()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			if b.machine.SetDeaf(c.deaf); c.misspelt {
				b.Env = append(b.Env, "BMC_WORD=a-wrong-word")
			}
			url := c.url(b)
			b.write("provision: pxe, "+bmc(url, "insecure: true", "timeout: 6s"), "")
			b.run(3, "--allow-reimage")
			message := b.Result("out").Message
			assert.Contains(t, message, "node: BMC "+url)
			assert.Contains(t, message, c.cause)
			assert.LessOrEqual(t, len(b.machine.Events()), 3)
			assert.Empty(t, b.machine.Armed(), "the next power-on would start the installer")
		})
	}
}

func TestAWrongPasswordIsTriedOnce(t *testing.T) {
	b := newBench(t)
	service, _, url := b.redfish(rack.Habits{})
	b.Env = append(b.Env, "BMC_WORD=a-wrong-word")
	b.write(bmc(url, "insecure: true"), "")
	b.run(3)
	_, tried := service.Sessions()
	assert.Equal(t, 1, tried)
}

func TestAPowerCutThatDoesNotHappenFailsItsStep(t *testing.T) {
	b := newBench(t)
	b.machine.Power(true)
	b.machine.SetDeaf(true)
	b.write(bmc(b.machine.IPMI(t), "timeout: 6s"), `steps: [{power: "off", hosts: node}]`)
	run := b.Start(b.Command("run", "scenario.yaml", "--out", "out"))
	require.Eventually(t, func() bool { return strings.Contains(b.Read("out/events.jsonl"), "Power off") }, time.Minute, 20*time.Millisecond)
	arguments, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range arguments {
		assert.NotContains(t, b.Read(path), rack.Password)
	}
	out := run.End()
	assert.Equal(t, 3, out.Code, out)
	assert.Contains(t, b.Result("out").Steps[0].Message, "expected the power to be off, found on")
}
