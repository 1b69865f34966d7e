package baremetal_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/rack"
	"github.com/seatrial/seatrial/fixtures/sshd"
)

type node struct {
	UUID           string
	State          string `json:"provision_state"`
	Power          string `json:"power_state"`
	AutomatedClean *bool  `json:"automated_clean"`
	Extra          map[string]any
	InstanceInfo   map[string]any `json:"instance_info"`
}

// site is a rack with its Ironic, and a user there.
type site struct {
	*cli.Runner
	t      *testing.T
	rack   *rack.Rack
	ironic *rack.Ironic
	runs   *int
}

func newSite(t *testing.T, r *rack.Rack, ironic *rack.Ironic) site {
	s := site{r.CLI(t), t, r, ironic, new(int)}
	s.Env = append(s.Env, "BMC_WORD="+rack.Password, "IRONIC_WORD="+rack.IronicPassword)

	return s
}

func (s site) serve(handler http.Handler) *httptest.Server {
	listener, err := s.rack.Listen("127.0.0.1:0")
	require.NoError(s.t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.StartTLS()
	s.t.Cleanup(server.Close)
	return server
}

func (s site) run(code int, hosts, steps string) cli.Output {
	s.t.Helper()
	s.Write("scenario.yaml", fmt.Sprintf(`name: lab
underlay:
  driver: baremetal
  ssh: {user: root, key: %s}
  ironic: {url: %q, user: %s, password: {env: IRONIC_WORD}}
  networks: {rack: {cidr: 192.0.2.0/24, bridge: rack}}
  hosts: [%s]
%s`, s.rack.Guest.Key, rack.IronicURL, rack.IronicUser, hosts, steps))
	*s.runs++
	dir := filepath.Join(s.Dir, fmt.Sprint("run", *s.runs))
	out := s.Expect(code, "run", "scenario.yaml", "--allow-reimage", "--out", dir)
	assertHidden(s.t, out, dir, rack.Password, rack.IronicPassword, "a-wrong-word", "the-keystone-token")
	return out
}

func (s site) node(name string) (found node) {
	s.ironic.Do(http.MethodGet, "nodes/"+name, nil, &found)
	return found
}

func TestOnARackWithIronic(t *testing.T) {
	t.Parallel()
	r := rack.New(t)
	ironic := r.Ironic(t)
	for _, c := range []struct {
		name string
		run  func(*testing.T, site)
	}{
		{"Ironic and virtual media boot real guests", bootsRealGuests},
		{"a machine that starts its old OS fails bring-up", oldOS},
		{"a failed deploy gives Ironic's reason", failedDeploy},
		{"an adopted node gets the image and the config drive", adoptedNode},
		{"a node that is not ours is left alone", foreignNodes},
		{"each kind of login", logins},
		{"another spelling of a BMC passes no guard", otherSpellings},
		{"a second node for a protected machine is refused", secondNode},
		{"a node that is protected later is not booted from the network", protectedLater},
		{"an enrolled node keeps the site's cleaning", enrolledCleaning},
		{"a fingerprint is not dropped", fingerprintAtEnrolment},
		{"an unused override is withdrawn", unusedOverride},
		{"a NoCloud drive by default", noCloudDrive},
		{"a BMC is reached past the proxy", pastTheProxy},
		{"Ironic is reached through a jump host", throughAJumpHost},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.run(t, newSite(t, r, ironic))
		})
	}
	log := ironic.Log()
	assert.False(t, strings.Contains(log, `to provision state "deleting"`), "a node was undeployed")
	// Each node passes through that state on its way to available.
	cleanings := strings.Count(log, `to provision state "cleaning"`)
	assert.Positive(t, cleanings)
	assert.Equal(t, cleanings, strings.Count(log, "Automated cleaning is disabled via API"))
}

func (s site) ramdiskHost(kernel string) string {
	return fmt.Sprintf(`{name: imaged, provision: ironic, %s, interfaces: [{network: rack, address: 192.0.2.11, mac: "%s"}],
  ironic: {interfaces: {deploy: ramdisk}, instance_info: {kernel: %[3]s/%s, ramdisk: %[3]s/installer, kernel_append_params: %[5]q}}}`,
		bmc("ipmi://203.0.113.11", "cipher_suite: 3"), rack.MAC(1), rack.Web, kernel, s.rack.InstallerCmdline("ironic"))
}

func bootsRealGuests(t *testing.T, s site) {
	redfish := s.serve(rack.NewRedfish(map[string]*rack.Machine{"1": s.rack.Machines[0], "437XR1138R2": s.rack.Machines[1]}, rack.Habits{NeedsETag: true, Tasks: true, Busy: 29}))
	hosts := s.ramdiskHost("vmlinuz") + fmt.Sprintf(", {name: burnt, address: 192.0.2.12, provision: media, media: %s/boot.iso, %s}",
		rack.Web, bmc("redfish://"+redfish.Listener.Addr().String(), "insecure: true", "system: 437XR1138R2"))
	out := s.run(0, hosts, `steps:
  - {hosts: imaged, cmd: 'test "$(cat /etc/installs)" = ironic'}
  - {hosts: burnt, cmd: 'test "$(cat /etc/installs)" = pxe'}
  - {hosts: all, cmd: touch /root/old; sync}`)
	for _, state := range []string{"manageable", "available", "active"} {
		assert.Contains(t, out.Stdout, "imaged: Ironic says "+state)
	}
	assert.NotContains(t, out.Stdout, "nothing shows that its OS is new")
	assert.Equal(t, []string{"boot pxe"}, s.rack.Machines[0].Events())
	assert.Equal(t, []string{"boot cd"}, s.rack.Machines[1].Events())

	// The second night finds an active node, and new host keys.
	out = s.run(0, hosts, `steps:
  - {hosts: all, cmd: 'test ! -e /root/old && test $(wc -l </etc/installs) = 2'}
  - {hosts: burnt, power: cycle}
  - {hosts: burnt, cmd: cat /proc/sys/kernel/random/boot_id, capture: BOOT}
  - {hosts: burnt, reboot: true}
  - {hosts: burnt, cmd: 'test "$BOOT" != "$(cat /proc/sys/kernel/random/boot_id)" && test $(wc -l </etc/installs) = 2'}
  - {hosts: all, power: "off"}`)
	assert.NotContains(t, out.Stdout, "nothing shows that its OS is new")
	assert.Equal(t, []string{"off", "boot pxe", "off"}, s.rack.Machines[0].Events())
	assert.Equal(t, []string{"off", "boot cd", "off", "boot disk", "off"}, s.rack.Machines[1].Events())
	left := s.node("imaged-203.0.113.11")
	assert.Equal(t, []string{"active", "power off"}, []string{left.State, left.Power})

	table := s.Expect(0, "doctor", "scenario.yaml").Stdout
	assert.Regexp(t, `imaging of imaged +ok +node imaged-203.0.113.11 is active`, table)
	assert.Regexp(t, `image \S+/boot.iso +ok`, table)
}

// oldOS has the second machine as bootsRealGuests has left it: installed, and off.
func oldOS(t *testing.T, s site) {
	machine := s.rack.Machines[1]

	machine.PassOverOverrides(true)
	defer machine.PassOverOverrides(false)
	defer machine.Power(false)

	out := s.run(3, "{name: node, address: 192.0.2.12, provision: pxe, "+bmc("ipmi://203.0.113.12")+"}", idle)
	assert.Contains(t, out.Stdout, "node: expected a newly installed OS, found the old one")
	assert.Equal(t, []string{"boot disk"}, machine.Events())
	assert.Contains(t, s.Read("run1/logs/console-node.log"), " is up")
}

func failedDeploy(t *testing.T, s site) {
	// Ironic validates it with HEAD, and fails only once it deploys.
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Length", "0"); r.Method != http.MethodHead {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	var err error
	require.NoError(t, web.Listener.Close())
	web.Listener, err = s.rack.Listen("127.0.0.1:0")
	require.NoError(t, err)
	web.Start()
	defer web.Close()
	out := s.run(3, strings.Replace(s.ramdiskHost("broken"), rack.Web, web.URL, 1), idle)
	assert.Regexp(t, `imaged: the Ironic at .*: expected node imaged-203.0.113.11 to be active, found deploy failed: .*/broken`, out.Stdout)
}

func (s site) enrol(name string, fields map[string]any) {
	fields["name"], fields["driver"], fields["deploy_interface"], fields["boot_interface"] = name, "fake-hardware", "fake", "fake"
	s.ironic.Do(http.MethodPost, "nodes", fields, nil)
}

// A fake-hardware node has no machine, so its step runs on none.
const (
	noMachine = "wait: none, provision: ironic, image: " + rack.Web + "/boot.iso"
	powerOff  = `steps: [{power: "off", hosts: all}]`
)

func adoptedNode(t *testing.T, s site) {
	s.enrol("theirs", map[string]any{"driver_info": map[string]any{"ipmi_address": "203.0.113.50", "ipmi_port": 623}})
	digest := strings.Repeat("ab", 32)
	s.run(0, fmt.Sprintf(`{name: cmp001, %s, image_checksum: %s, disk: 20GiB, %s, cloud_init: {user_data: "#cloud-config\nruncmd: [first-boot]"},
  ironic: {config_drive: config-2}, interfaces: [{name: eno1}, {name: eno2, network: rack, address: 192.0.2.50, mac: "52:54:00:00:00:50"}]}`, noMachine, digest, bmc("ipmi://203.0.113.50")), powerOff)
	adopted := s.node("theirs")
	assert.Equal(t, "active", adopted.State)
	assert.Nil(t, adopted.AutomatedClean, "the site's setting is put back")
	assert.Subset(t, adopted.InstanceInfo, map[string]any{"image_source": rack.Web + "/boot.iso", "image_os_hash_algo": "sha256", "image_os_hash_value": digest, "root_gb": 20.0})
	var list struct{ Ports []struct{ Address string } }
	s.ironic.Do(http.MethodGet, "ports?node=theirs", nil, &list)
	assert.Equal(t, []struct{ Address string }{{"52:54:00:00:00:50"}}, list.Ports)

	label, files := s.configDrive("theirs")
	assert.Equal(t, "config-2", label)
	assert.Equal(t, "#cloud-config\nruncmd: [first-boot]", files["openstack/latest/user_data"])
	assert.Contains(t, files["openstack/latest/meta_data.json"], `"hostname":"cmp001"`)
	assert.Contains(t, files["openstack/latest/meta_data.json"], `"public_keys":{"key0":"ssh-ed25519 `)
	assert.Contains(t, files["openstack/latest/network_data.json"], `"ip_address":"192.0.2.50"`)
	assert.NotContains(t, files["openstack/latest/vendor_data.json"], "ssh_keys", "cloud-init would make no host keys")
}

// configDrive returns the label and the files of the drive that Ironic holds for a node.
func (s site) configDrive(name string) (string, map[string]string) {
	zipped, err := base64.StdEncoding.DecodeString(fmt.Sprint(s.node(name).InstanceInfo["configdrive"]))
	require.NoError(s.t, err)
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	require.NoError(s.t, err)
	drive, err := io.ReadAll(reader)
	require.NoError(s.t, err)

	return rack.ReadISO(s.t, drive)
}

func foreignNodes(t *testing.T, s site) {
	s.enrol("cmp002", map[string]any{"driver_info": map[string]any{"ipmi_address": "203.0.113.60"}})
	s.ironic.Do(http.MethodPost, "ports", map[string]any{"node_uuid": s.node("cmp002").UUID, "address": "52:54:00:00:00:60"}, nil)
	s.enrol("rented", map[string]any{"instance_uuid": "6f1c5b52-3a0e-4f0b-9d55-0c7f0d1f6a11"})
	other := bmc("ipmi://203.0.113.61")
	for keys, reason := range map[string]string{
		"ironic: {node: cmp002}, " + other:                   "expected node cmp002 to have the BMC ipmi://203.0.113.61, found ipmi://203.0.113.60",
		`interfaces: [{mac: "52:54:00:00:00:60"}], ` + other: "is a port of another node",
		"ironic: {node: rented}":                             "node rented belongs to the instance 6f1c5b52",
		"ironic: {node: absent}":                             "Node absent could not be found",
	} {
		assert.Contains(t, s.run(3, "{name: cmp002, "+noMachine+", "+keys+"}", powerOff).Stdout, reason)
	}
	assert.Equal(t, "enroll", s.node("cmp002").State)
}

// The run and its jump host are outside the rack's network, so a proxy on loopback leads to Ironic.
func throughAJumpHost(t *testing.T, s site) {
	s.enrol("jumped", map[string]any{})

	target, _ := url.Parse(rack.IronicURL)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: s.ironic.Transport(), Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }})
	defer proxy.Close()

	bastion := sshd.New(t, sshd.Options{})
	s.Prefix = nil

	host := fmt.Sprintf(`{name: n, address: 127.0.0.1, wait: none, provision: ironic,
  ironic: {node: jumped, url: %q, instance_info: {image_source: %q}, jump: {host: %q, user: %s, key: %s}}}`,
		proxy.URL, rack.Web+"/boot.iso", bastion.Address, bastion.User, bastion.KeyFile)

	s.run(0, host, powerOff)
	assert.Equal(t, "active", s.node("jumped").State)

	wrongUser := strings.Replace(host, "user: "+bastion.User, "user: nobody-here", 1)
	assert.Contains(t, s.run(3, wrongUser, powerOff).Stdout, "through "+bastion.Address)
}

// A proxy stands in for an Ironic with TLS, and with a token or no login.
func logins(t *testing.T, s site) {
	s.enrol("any", map[string]any{})
	target, _ := url.Parse(rack.IronicURL)
	for login, token := range map[string]string{`user: ""`: "", `user: "", token: the-keystone-token`: "the-keystone-token"} {
		proxy := s.serve(&httputil.ReverseProxy{Transport: s.ironic.Transport(), Rewrite: func(r *httputil.ProxyRequest) {
			if r.SetURL(target); r.In.Header.Get("X-Auth-Token") == token && r.In.Header.Get("Authorization") == "" {
				r.Out.SetBasicAuth(rack.IronicUser, rack.IronicPassword)
			}
		}})
		s.run(0, fmt.Sprintf("{name: n, %s, ironic: {node: any, url: %q, insecure: true, %s}}", noMachine, proxy.URL+"/v1/", login), powerOff)
	}
	assert.Contains(t, s.run(3, "{name: n, "+noMachine+", ironic: {node: any, password: a-wrong-word}}", powerOff).Stdout, "it refused the login")
}
