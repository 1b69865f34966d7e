package baremetal_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/rack"
)

type object = map[string]any

// newFakeNode makes seatrial enrol a node that needs no machine.
const newFakeNode = "driver: fake-hardware, interfaces: {deploy: fake, boot: fake}"

func host(keys ...string) string {
	return "{name: n, " + noMachine + ", " + strings.Join(keys, ", ") + "}"
}

func (s site) set(name, path string, value any) {
	s.ironic.Do(http.MethodPatch, "nodes/"+name, []object{{"op": "add", "path": path, "value": value}}, nil)
}

func (s site) nodeCount() int {
	var list struct{ Nodes []any }
	s.ironic.Do(http.MethodGet, "nodes", nil, &list)

	return len(list.Nodes)
}

// protected makes an active, protected node, and returns the instance_info that a deploy would replace.
func (s site) protected(name string, info object) map[string]any {
	s.enrol(name, object{"driver_info": info})
	s.run(0, host("ironic: {node: "+name+"}"), powerOff)
	s.set(name, "/instance_info/owner", "production")
	s.set(name, "/protected", true)

	return s.node(name).InstanceInfo
}

func otherSpellings(t *testing.T, s site) {
	before := s.protected("precious", object{})
	count := s.nodeCount()
	withSystem := object{"redfish_address": "https://203.0.113.70", "redfish_system_id": "/redfish/v1/Systems/1"}

	for _, c := range []struct {
		theirs object
		ours   string
	}{
		{withSystem, bmc("redfish://203.0.113.70")},
		{withSystem, bmc("ipmi://203.0.113.70")},
		{object{"ilo_address": "203.0.113.70"}, bmc("redfish://203.0.113.70")},
		{object{"redfish_address": "203.0.113.70:443/"}, bmc("redfish://203.0.113.70", "system: System.Embedded.1")},
		{object{"ipmi_address": "localhost"}, bmc("ipmi://127.0.0.1")},
		{object{"ipmi_address": "2001:db8::70"}, bmc("ipmi://203.0.113.70")},
	} {
		s.set("precious", "/driver_info", c.theirs)
		out := s.run(3, host(c.ours, "ironic: {"+newFakeNode+"}"), powerOff)
		assert.Regexp(t, `node precious.* is protected`, out.Stdout, c)
	}

	// Ironic would go by driver_info, whatever bmc.url says.
	s.set("precious", "/driver_info", withSystem)
	redirected := "ironic: {" + newFakeNode + ", driver_info: {ipmi_address: 203.0.113.70}}"
	assert.Regexp(t, `node precious.* is protected`, s.run(3, host(bmc("ipmi://203.0.113.71"), redirected), powerOff).Stdout)

	// Without the protection, the node may still be a neighbour in a chassis.
	s.set("precious", "/protected", false)
	out := s.run(3, host(bmc("redfish://203.0.113.70"), "ironic: {"+newFakeNode+"}"), powerOff)
	assert.Contains(t, out.Stdout, "may be this machine; name this machine's node as ironic.node")
	assert.Equal(t, before, s.node("precious").InstanceInfo)

	s.run(0, host(bmc("redfish://203.0.113.70"), "ironic: {node: precious}"), powerOff)
	assert.NotEqual(t, before, s.node("precious").InstanceInfo)
	assert.Equal(t, count, s.nodeCount())
}

func secondNode(t *testing.T, s site) {
	s.protected("first", object{"ilo_address": "203.0.113.72", "redfish_address": "203.0.113.72", "redfish_system_id": "/redfish/v1/Systems/1"})
	s.enrol("second", object{"driver_info": object{"redfish_address": "https://203.0.113.72:443"}})

	for _, keys := range []string{"ironic: {node: second}", bmc("redfish://203.0.113.72") + ", ironic: {node: second}"} {
		assert.Regexp(t, `node first.* may be this machine, and is protected`, s.run(3, host(keys), powerOff).Stdout)
	}
	assert.Equal(t, "enroll", s.node("second").State)
}

func protectedLater(t *testing.T, s site) {
	s.enrol("kept", object{})
	s.run(0, host("ironic: {node: kept}"), powerOff)
	s.Expect(0, "lab", "up", "scenario.yaml", "--allow-reimage")
	s.set("kept", "/protected", true)

	out := s.Expect(3, "lab", "power", "lab", "all", "cycle", "--boot", "pxe", "--allow-reimage")
	assert.Contains(t, out.Stderr, "node kept is protected")

	s.set("kept", "/protected", false)
	s.Expect(0, "lab", "down", "lab")
}

func enrolledCleaning(t *testing.T, s site) {
	const name = "n-203.0.113.73"
	keys := host(bmc("ipmi://203.0.113.73"), "ironic: {"+newFakeNode+"}")

	s.run(0, keys, powerOff)
	assert.Nil(t, s.node(name).AutomatedClean)
	assert.Empty(t, s.node(name).Extra)

	// So a run leaves it that is killed while the node is made available.
	s.set(name, "/automated_clean", false)
	s.set(name, "/extra/seatrial_automated_clean", "true")

	s.run(0, keys, powerOff)
	assert.Equal(t, new(true), s.node(name).AutomatedClean)
	assert.Empty(t, s.node(name).Extra)
}

func fingerprintAtEnrolment(t *testing.T, s site) {
	pinned := bmc("redfish://203.0.113.74", "fingerprint: "+strings.Repeat("ab", 32))
	count := s.nodeCount()

	out := s.run(3, host(pinned, "ironic: {"+newFakeNode+"}"), powerOff)
	assert.Contains(t, out.Stdout, "cannot hold a BMC to bmc.fingerprint; set ironic.driver_info.redfish_verify_ca")
	assert.Equal(t, count, s.nodeCount())

	s.run(0, host(pinned, "ironic: {"+newFakeNode+", driver_info: {redfish_verify_ca: /etc/ironic/bmc.pem}}"), powerOff)
	assert.Equal(t, count+1, s.nodeCount())
}

func unusedOverride(t *testing.T, s site) {
	machine := s.rack.Machines[1]

	// Only the boot device reaches the BMC, so no guest boots.
	info := object{"ipmi_address": "203.0.113.12", "ipmi_username": rack.User, "ipmi_password": rack.Password, "ipmi_cipher_suite": "3"}
	s.enrol("armed", object{"driver_info": info, "management_interface": "ipmitool"})

	system := s.rack.SSH(t)
	login := fmt.Sprintf("address: 127.0.0.1, ssh: {port: %d, key: %s}", system.Port, system.KeyFile)

	s.run(0, host("ironic: {node: armed}", login), `steps: [{power: {state: cycle, boot: pxe}, hosts: n}, {power: cycle, hosts: n}]`)
	assert.Equal(t, "pxe", machine.Armed(), "an override that a power-on has used is left to Ironic")
	assert.Empty(t, s.node("armed").Extra)

	s.Expect(0, "lab", "up", "scenario.yaml", "--allow-reimage")

	// So a run leaves it that is killed before the power-on. The BMC then stops taking changes.
	s.set("armed", "/extra/seatrial_boot_once", "pxe")
	s.set("armed", "/driver_info/ipmi_password", "not-the-word")
	assert.Contains(t, s.Expect(3, "lab", "power", "lab", "n", "cycle").String(), "not powered on")
	assert.Equal(t, "power off", s.node("armed").Power)

	s.set("armed", "/driver_info/ipmi_password", rack.Password)
	s.Expect(0, "lab", "power", "lab", "n", "on")
	assert.Equal(t, "disk", machine.Armed())
	assert.Empty(t, s.node("armed").Extra)

	s.Expect(0, "lab", "down", "lab")
}

func noCloudDrive(t *testing.T, s site) {
	s.enrol("seeded", object{})

	for _, keys := range []string{
		"ironic: {node: seeded, config_drive: nocloud}",
		"ironic: {node: seeded}",
	} {
		s.run(0, host(keys), powerOff)

		label, files := s.configDrive("seeded")
		assert.Equal(t, "cidata", label)
		assert.Contains(t, files["meta-data"], "local-hostname: ")
	}
}

// pastTheProxy needs the rack's network, since no proxy applies to loopback.
func pastTheProxy(t *testing.T, s site) {
	listener, err := s.rack.Listen("203.0.113.11:0")
	require.NoError(t, err)

	machine := &rack.Machine{}
	serveTLS(t, listener, rack.NewRedfish(map[string]*rack.Machine{"1": machine}, rack.Habits{}), nil)

	proxy := s.serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the proxy was asked") }))
	s.Env = append(s.Env, "HTTPS_PROXY="+proxy.URL, "NO_PROXY=", "no_proxy=")

	s.run(0, fmt.Sprintf("{name: n, wait: none, %s}", bmc("redfish://"+listener.Addr().String(), "insecure: true", "timeout: 20s")), powerOff)
	assert.Equal(t, []string{"boot disk", "off"}, machine.Events())
}

func TestIronicBehindKeystone(t *testing.T) {
	t.Parallel()
	r := rack.New(t)
	ironic, keystone := r.IronicBehindKeystone(t)

	const (
		system  = "keystone: " + rack.KeystoneURL
		project = "keystone: {url: '" + rack.KeystoneURL + "', project: " + rack.KeystoneProject + "}"
	)
	login := func(keys ...string) string { return "ironic: {" + strings.Join(keys, ", ") + "}" }

	t.Run("tokens are renewed", func(t *testing.T) {
		s := newSite(t, r, ironic)
		s.enrol("slow", object{})
		keystone.ExpireAfter(4)
		defer keystone.ExpireAfter(-1)

		out := s.run(3, host(login("node: slow, user: '', token: "+keystone.Token())), powerOff)
		assert.Contains(t, out.Stdout, "ironic.token is wrong or has expired")

		s.run(0, host(login("node: slow", system)), powerOff)
		assert.Equal(t, "active", s.node("slow").State)
	})

	t.Run("a wrong password is tried once", func(t *testing.T) {
		s := newSite(t, r, ironic)
		keystone.Logins()

		out := s.run(3, host(login("node: slow, password: a-wrong-word", system)), powerOff)
		assert.Contains(t, out.Stdout, "its Keystone at "+rack.KeystoneURL+": it refused the login")
		assert.Equal(t, 1, keystone.Logins())
	})

	t.Run("a project does not deploy over a node that it cannot see", func(t *testing.T) {
		s := newSite(t, r, ironic)
		s.enrol("unseen", object{"driver_info": object{"ipmi_address": "203.0.113.80"}})
		s.ironic.Do(http.MethodPost, "ports", object{"node_uuid": s.node("unseen").UUID, "address": "52:54:00:00:00:80"}, nil)

		keys := bmc("ipmi://203.0.113.80") + ", " + login(newFakeNode, project)
		assert.Contains(t, s.run(3, host(keys), powerOff).Stdout, "this login may not see every node")

		out := s.run(3, host(keys, `interfaces: [{mac: "52:54:00:00:00:80"}]`), powerOff)
		assert.Contains(t, out.Stdout, "already exists")
		assert.Equal(t, "enroll", s.node("n-203.0.113.80").State)
	})

	t.Run("a hidden BMC is no proof of another machine", func(t *testing.T) {
		s := newSite(t, r, ironic)
		s.enrol("leased", object{"driver_info": object{"ipmi_address": "203.0.113.81"}, "lessee": rack.KeystoneProjectID})
		count := s.nodeCount()
		ours := bmc("ipmi://203.0.113.81")

		credential := "user: '', keystone: {url: '" + rack.KeystoneURL + "', application_credential: " + rack.KeystoneCredential + "}"
		out := s.run(3, host(ours, login(newFakeNode, credential)), powerOff)
		assert.Contains(t, out.Stdout, "cannot tell whether node leased, whose BMC is hidden from this login, is this machine")
		assert.Equal(t, count, s.nodeCount())

		named := login("node: leased", project)
		assert.Contains(t, s.run(3, host(ours, named), powerOff).Stdout, "give an interface the mac of one of its ports")

		s.ironic.Do(http.MethodPost, "ports", object{"node_uuid": s.node("leased").UUID, "address": "52:54:00:00:00:81"}, nil)

		// Only the system's admin may make a node available without cleaning it.
		s.run(0, host(login("node: leased", system)), powerOff)
		s.set("leased", "/instance_info/before", "the lessee's deploy")

		s.run(0, host(ours, named, `interfaces: [{mac: "52:54:00:00:00:81"}]`), powerOff)
		assert.NotContains(t, s.node("leased").InstanceInfo, "before")
	})
}
