package baremetal_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/rack"
)

func TestPyghmiDoesEachThingOnce(t *testing.T) {
	t.Parallel()

	for name, c := range map[string]struct {
		habits rack.IPMIHabits
		keys   string
	}{
		"plain":                     {},
		"UEFI by the host's key":    {rack.IPMIHabits{UEFI: true}, "firmware: uefi, "},
		"UEFI by the BMC's reading": {rack.IPMIHabits{UEFI: true, ShowsUEFI: true}, ""},
		"Supermicro with UEFI":      {rack.IPMIHabits{UEFI: true, Supermicro: true}, "firmware: uefi, "},
		"Supermicro with BIOS":      {rack.IPMIHabits{Supermicro: true}, "firmware: bios, "},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			steps := powerSteps + "  - {power: {state: cycle, boot: disk}, hosts: node}\n"
			b.write(c.keys+"provision: pxe, "+bmc(b.machine.Pyghmi(t, c.habits), "timeout: 30s"), steps)

			out := b.run(0, "--allow-reimage")
			assert.Equal(t, slices.Concat(powerEvents, []string{"off", "boot disk"}), b.machine.Events())
			assert.Equal(t, c.keys == "", strings.Contains(out.Stdout, "set firmware"))
		})
	}
}

func (b *bench) serveImage() string {
	b.Write("os.iso", "an image")
	web := httptest.NewServer(http.FileServer(http.Dir(b.Dir)))
	b.t.Cleanup(web.Close)

	return web.URL + "/os.iso"
}

func TestVirtualMediaBootsOnEachVendor(t *testing.T) {
	t.Parallel()

	for name, habits := range map[string]rack.Habits{
		"Supermicro":             {Maker: "Supermicro", Model: "SYS-1029P"},
		"Supermicro ARS":         {Maker: "Supermicro", Model: "ARS-111GL-NHR"},
		"iDRAC8":                 {Maker: "Dell Inc.", Firmware: "2.86.86.86"},
		"iDRAC9 before 6.0":      {Maker: "Dell Inc.", Firmware: "5.10.50.00"},
		"iDRAC9 from 6.0":        {Maker: "Dell Inc.", Firmware: "6.00.02.00"},
		"a protocol and method":  {InsertNeeds: []string{"TransferProtocolType", "TransferMethod"}},
		"a reserved drive":       {FirstDrive: "reserved"},
		"a drive with no action": {FirstDrive: "no action"},
		"no action on any drive": {FirstDrive: "no action", PatchMedia: true},
		"no media types":         {NoMediaTypes: true},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			keys := fmt.Sprintf("provision: media, media: %s, %s", b.serveImage(), bmc(overRedfish(habits)(b), "insecure: true"))

			b.write(keys, "steps: [{power: cycle, hosts: node}]")
			b.run(0, "--allow-reimage")
			assert.Equal(t, []string{"boot cd", "off", "boot disk"}, b.machine.Events())
		})
	}
}

func TestDellsUnseenOverrideStartsNoInstaller(t *testing.T) {
	b := newBench(t)
	keys := bmc(overRedfish(rack.Habits{Maker: "Dell Inc.", Firmware: "2.86.86.86"})(b), "insecure: true", "timeout: 6s")

	b.machine.SetDeaf(true)
	b.write("provision: media, media: "+b.serveImage()+", "+keys, "")
	b.run(3, "--allow-reimage")
	require.Equal(t, "cd", b.machine.Armed())

	b.machine.SetDeaf(false)
	b.machine.Events()
	b.write(keys, "")
	b.run(0)
	assert.Equal(t, []string{"boot disk"}, b.machine.Events())
}

func TestRedfishChangesAModeThatDiffers(t *testing.T) {
	b := newBench(t)
	service, _, url := b.redfish(rack.Habits{Maker: "HPE"})

	b.write("provision: pxe, firmware: bios, "+bmc(url, "insecure: true"), "")
	b.run(0, "--allow-reimage")
	assert.Equal(t, "Legacy", service.Mode("System.Embedded.1"))
}

func TestABadRequestIsNotRepeated(t *testing.T) {
	b := newBench(t)
	service, _, url := b.redfish(rack.Habits{InsertNeeds: []string{"Licence"}})

	b.write("provision: media, media: "+b.serveImage()+", "+bmc(url, "insecure: true"), "")
	assert.Contains(t, b.run(3, "--allow-reimage").Stdout, "400 Bad Request: ActionParameterMissing Licence")
	assert.Equal(t, 1, service.BadRequests())
}

// serveTLS serves until the test ends. With no config it has a usual certificate.
func serveTLS(t *testing.T, listener net.Listener, handler http.Handler, config *tls.Config) {
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	t.Cleanup(server.Close)

	if config == nil {
		server.StartTLS()
		return
	}

	// StartTLS would parse the certificate.
	server.Listener = tls.NewListener(listener, config)
	server.Start()
}

func TestOldFirmwaresTLS(t *testing.T) {
	b := newBench(t)

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(0x7abbccdd)}
	positive, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)

	// Go writes no negative serial number. Neither insecure nor fingerprint checks the signature that this breaks.
	negative := bytes.Replace(positive, []byte{0x7a, 0xbb, 0xcc, 0xdd}, []byte{0xfa, 0xbb, 0xcc, 0xdd}, 1)
	require.NotEqual(t, positive, negative)

	for _, config := range []*tls.Config{
		{
			Certificates: []tls.Certificate{{Certificate: [][]byte{positive}, PrivateKey: key}},
			MaxVersion:   tls.VersionTLS12,
			CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_256_CBC_SHA},
		},
		{Certificates: []tls.Certificate{{Certificate: [][]byte{negative}, PrivateKey: key}}},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		serveTLS(t, listener, rack.NewRedfish(map[string]*rack.Machine{"1": b.machine}, rack.Habits{}), config)

		pinned := fmt.Sprintf("fingerprint: %x", sha256.Sum256(config.Certificates[0].Certificate[0]))
		for _, trust := range []string{"insecure: true", pinned} {
			b.write(bmc("redfish://"+listener.Addr().String(), trust, "timeout: 20s"), "")
			b.run(0)
		}
	}
}
