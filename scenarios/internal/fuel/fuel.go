// Package fuel translates a fuel-devops template into the keys of an underlay.
// Each translated value keeps the line that it came from.
package fuel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
)

// Lab is a translated template.
type Lab struct {
	Name string
	// Networks and Hosts are the values of an underlay's keys of those names.
	Networks, Hosts decode.Value
	// Hypervisor is the first libvirt group's. Hosts of other groups say how theirs differs.
	Hypervisor Hypervisor
	Pools      []*Pool
	Nodes      map[string]Node
}

// Hypervisor is where a group's VMs run.
type Hypervisor struct{ URI, Pool, CPU string }

type settings struct {
	EnvName      string         `yaml:"env_name"`
	AddressPools decode.Value   `yaml:"address_pools"`
	Groups       []decode.Value `yaml:"groups"`
}

type group struct {
	Name         string            `yaml:"name" required:"true"`
	Driver       decode.Value      `yaml:"driver"`
	NetworkPools map[string]string `yaml:"network_pools"`
	Devices      decode.Value      `yaml:"l2_network_devices"`
	Volumes      []decode.Value    `yaml:"group_volumes"`
	Nodes        []decode.Value    `yaml:"nodes"`

	metal, hugepages bool
	hypervisor       Hypervisor
	volumes          []volume
	ironic           *ironicParams
}

type ironicParams struct {
	URL     string `yaml:"ironic_url"`
	Token   string `yaml:"os_auth_token"`
	Kernel  string `yaml:"agent_kernel_url"`
	Ramdisk string `yaml:"agent_ramdisk_url"`
}

type reader struct {
	*decode.Decoder
	lab        *Lab
	rehearsal  Rehearsal
	groups     []*group
	networks   []*network
	unhonoured map[string]*unhonoured
}

// Rehearsal is what will replace every host. The zero value is no rehearsal.
type Rehearsal struct {
	// Diskless hosts boot nothing.
	Diskless bool
	// Virtual hosts are VMs.
	Virtual bool
}

// Read translates a template.
func Read(root decode.Value, d *decode.Decoder, rehearsal Rehearsal) *Lab {
	r := &reader{Decoder: d, lab: &Lab{Nodes: map[string]Node{}}, rehearsal: rehearsal, unhonoured: map[string]*unhonoured{}}
	r.maskSecrets(root)
	defer r.warnUnhonoured()
	var top struct {
		Aliases  decode.Value `yaml:"aliases"`
		Template decode.Value `yaml:"template"`
	}
	var template struct {
		Settings decode.Value `yaml:"devops_settings"`
	}
	var s settings
	r.read("", root, &top)
	if r.read("template", top.Template, &template); template.Settings.IsNull() {
		r.Problems.Errorf(root.Find("template").Key.Position(), "template: expected the devops_settings of a fuel-devops file, found none")
		return r.lab
	}
	r.read("devops_settings", template.Settings, &s)
	r.lab.Name = s.EnvName
	r.readPools(s.AddressPools)
	for _, value := range s.Groups {
		r.readGroup(value)
	}
	if at := slices.IndexFunc(r.groups, func(g *group) bool { return !g.metal }); at >= 0 {
		r.lab.Hypervisor = r.groups[at].hypervisor
	}
	var hosts []any
	for _, g := range r.groups {
		for _, value := range g.Nodes {
			if host := r.node(g, value); !host.IsAbsent() {
				hosts = append(hosts, host)
			}
		}
	}
	r.lab.Hosts, r.lab.Networks = root.Restate(hosts), root.Restate(r.restateNetworks())
	r.reportUnusedReservations()
	return r.lab
}

func (r *reader) readGroup(value decode.Value) {
	g := &group{}
	var driver struct {
		Name   string       `yaml:"name"`
		Params decode.Value `yaml:"params"`
	}
	if !r.read("groups", value, g) {
		return
	}
	r.read("driver", g.Driver, &driver)
	switch words := strings.FieldsFunc(driver.Name, func(c rune) bool { return c == '.' || c == '_' }); {
	case slices.Contains(words, "libvirt"):
		r.readHypervisor(g, driver.Params)
	case slices.Contains(words, "ironic"):
		g.metal, g.ironic = true, &ironicParams{}
		r.read("params", driver.Params, g.ironic)
	case slices.Contains(words, "baremetal") || slices.Contains(words, "ipmi"):
		g.metal = true
		r.read("params", driver.Params, &struct{}{})
	default:
		r.Problems.Errorf(cmp.Or(g.Driver.Get("name").Position(), value.Position()),
			"group %s: expected the driver devops.driver.libvirt, devops.driver.baremetal or devops_driver_ironic, found %q", g.Name, driver.Name)
	}
	for _, entry := range r.entries("l2_network_devices", g.Devices) {
		r.readDevice(entry)
	}
	g.volumes = r.readVolumes("group_volumes", g.Volumes)
	r.groups = append(r.groups, g)
}

func (r *reader) readHypervisor(g *group, value decode.Value) {
	params := struct {
		URI       string `yaml:"connection_string"`
		Pool      string `yaml:"storage_pool_name"`
		HostCPU   bool   `yaml:"use_host_cpu"`
		Hugepages bool   `yaml:"use_hugepages"`
	}{URI: "qemu:///system", Pool: "default", HostCPU: true}
	r.read("params", value, &params)
	g.hypervisor, g.hugepages = Hypervisor{URI: params.URI, Pool: params.Pool}, params.Hugepages
	if !params.HostCPU {
		g.hypervisor.CPU = "qemu64" // what QEMU takes where a domain names no model
	}
}
