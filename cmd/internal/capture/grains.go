package capture

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/scenarios"
)

// grains holds all that is read of a minion's grains. Others can hold passwords.
type grains struct {
	ID        string              `json:"id"`
	FQDN      string              `json:"fqdn"`
	OS        string              `json:"os"`
	Release   json.RawMessage     `json:"osrelease"`
	Kernel    string              `json:"kernelrelease"`
	CPUs      json.Number         `json:"num_cpus"`
	MemoryMiB json.Number         `json:"mem_total"`
	Addresses map[string][]string `json:"ip4_interfaces"`
	// AllAddresses is all that Salt had before 2014.7. It holds IPv6 too.
	AllAddresses map[string][]string `json:"ip_interfaces"`
	MACs         map[string]string   `json:"hwaddr_interfaces"`
	// Gateway is an address or a boolean, and Roles text or a list.
	Gateway any `json:"ip4_gw"`
	Roles   any `json:"roles"`
}

const expectedGrains = "expected the output of `salt '*' grains.items --out json`"

// GrainsFile reads what Salt's grains.items printed.
func GrainsFile(path string) (Source, error) { return readWith(parseGrains, path) }

func parseGrains(path, text string) (Source, error) {
	found, err := documents(path, text)
	if err != nil {
		return Source{}, err
	}
	var source Source
	for _, doc := range found {
		if err := source.addMinions(doc.data); err != nil {
			return Source{}, fmt.Errorf("%s: %s: %w", doc.at, expectedGrains, err)
		}
	}
	if len(source.machines) == 0 {
		return Source{}, fmt.Errorf("%s: %s, found no minion's grains", path, expectedGrains)
	}
	return source, nil
}

func (s *Source) addMinions(data json.RawMessage) error {
	var minions map[string]json.RawMessage
	if err := json.Unmarshal(data, &minions); err != nil {
		return errors.New(misread(err))
	}
	if minions["kernelrelease"] != nil && minions["id"] != nil {
		minions = map[string]json.RawMessage{"local": data}
	}
	var answers []json.RawMessage
	if json.Unmarshal(minions["return"], &answers) == nil && len(answers) == 1 { // as salt-api wraps it
		return s.addMinions(answers[0])
	}
	for _, name := range slices.Sorted(maps.Keys(minions)) {
		var wrapper struct{ Ret json.RawMessage }
		value := minions[name]
		if json.Unmarshal(value, &wrapper) == nil && wrapper.Ret != nil {
			value = wrapper.Ret
		}
		var g grains
		err := json.Unmarshal(value, &g)
		if g.Addresses == nil {
			g.Addresses = g.AllAddresses
		}
		switch isObject := value[0] == '{'; {
		case name == "retcode" || name == "jid":
		case isObject && err != nil:
			return fmt.Errorf("minion %s: %s", plain.Line(name, 100), misread(err))
		case g.OS == "" && g.Kernel == "" && g.CPUs == "" && g.Addresses == nil:
			s.Silent = append(s.Silent, Silence{name, errors.New("Salt has no grains of it")}) //nolint:staticcheck // Salt is a name
		case name == "local": // salt-call's word for its own minion
			s.machines = append(s.machines, g.machine(cmp.Or(g.ID, g.FQDN, name)))
		default:
			s.machines = append(s.machines, g.machine(name))
		}
	}
	return nil
}

func (g grains) machine(name string) *machine {
	m := &machine{Host: scenarios.Host{Name: name}, aliases: []string{g.FQDN}, origin: "its grains"}
	cpus, _ := g.CPUs.Float64()
	memory, _ := g.MemoryMiB.Float64()
	m.CPUs, m.Memory, m.OS = int(cpus), installed(int64(memory*(1<<20))), systemName(g.OS+" "+string(g.Release))
	if g.OS == "" {
		m.OS = ""
	}
	m.setVersion("kernel", g.Kernel)
	roles, isList := g.Roles.([]any)
	if !isList {
		roles = []any{g.Roles}
	}
	for _, role := range roles {
		if text, _ := role.(string); text != "" {
			m.Roles = append(m.Roles, text)
		}
	}
	for _, device := range inOrder(g.Addresses) {
		found := link{Interface: scenarios.Interface{Name: device, MAC: g.MACs[device]}}
		for _, text := range g.Addresses[device] {
			switch address, _ := netip.ParseAddr(text); {
			case !address.Is4() || !address.IsGlobalUnicast() || containerLink.MatchString(device):
			case found.Address.IsValid():
				m.remark(furtherAddresses, address.String())
			default:
				found.Address = address
			}
		}
		// Each link gets the default route, and keeps it if the router turns out to be on its network.
		if router, err := netip.ParseAddr(fmt.Sprint(g.Gateway)); err == nil {
			found.Routes = []scenarios.Route{topology.NewRoute(netip.PrefixFrom(netip.IPv4Unspecified(), 0), router)}
		}
		if found.Address.IsValid() {
			m.links = append(m.links, found)
		}
	}
	m.remark("grains tell no bonds, VLANs, MTUs or static routes")
	return m
}
