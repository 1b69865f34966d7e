package ironic

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/scenarios"
)

// address is one way to a machine's BMC, as a host or a node writes it.
type address struct {
	// protocol is ipmi, http, https, or the name of a vendor's driver.
	protocol string
	// host is empty for an address that cannot be read.
	host string
	// port is 0 for the protocol's usual one.
	port int
	// system tells apart the machines behind one BMC.
	system string
	// written is for messages.
	written string
}

var usualPorts = map[string]int{"ipmi": 623, "http": 80, "https": 443}

// notBMCs are keys of driver_info that end like a BMC's, but hold an address on its internal bus, or a PDU's.
var notBMCs = []string{"ipmi_local_address", "ipmi_target_address", "ipmi_transit_address", "snmp_address"}

func endpointAddress(at scenarios.Endpoint) address {
	protocol := at.Protocol
	if protocol == "redfish" {
		protocol, _, _ = strings.Cut(at.Origin(), ":")
	}

	return address{protocol: protocol, host: at.Host, port: at.Port, system: at.System, written: at.String()}.normal()
}

// addressesIn returns every BMC address of a driver_info, whichever driver it is for.
func addressesIn[V any](info map[string]V) []address {
	text := func(key string) string {
		value, given := info[key]
		if !given || any(value) == nil {
			return ""
		}

		return strings.TrimSpace(fmt.Sprint(value))
	}

	if isRedacted(text("content")) {
		return []address{{written: "hidden from this login"}}
	}

	var found []address
	for _, key := range slices.Sorted(maps.Keys(info)) {
		driver, isAddress := strings.CutSuffix(key, "_address")
		if key == "drac_host" {
			driver, isAddress = "drac", true
		}

		if isAddress && text(key) != "" && !slices.Contains(notBMCs, key) {
			found = append(found, driverAddress(driver, text(key), text))
		}
	}

	return found
}

// driverAddress reads a host, a host with a port, or a URL. setting gives the driver_info's other values.
func driverAddress(driver, value string, setting func(key string) string) address {
	if ip, err := netip.ParseAddr(value); err == nil && ip.Is6() {
		value = "[" + ip.WithZone("").String() + "]"
	}
	if !strings.Contains(value, "://") {
		value = "https://" + value
	}

	parsed, err := url.Parse(value)
	if err != nil || parsed.Hostname() == "" {
		return address{written: "an unreadable " + driver + "_address"}
	}

	found := address{protocol: driver, host: parsed.Hostname()}
	found.port, _ = strconv.Atoi(cmp.Or(parsed.Port(), setting(driver+"_port"))) // none is the usual one

	switch driver {
	case "redfish":
		found.protocol = parsed.Scheme
		found.system = cmp.Or(setting("redfish_system_id"), systemIn(parsed.Path))
	case "ipmi":
		bridged := slices.Contains([]string{"single", "dual"}, setting("ipmi_bridging"))
		if bridged {
			found.system = setting("ipmi_transit_address") + ":" + setting("ipmi_target_address")
		}
	}

	found = found.normal()

	found.written = driver + "://" + found.host
	if found.port != 0 {
		found.written += ":" + strconv.Itoa(found.port)
	}
	if found.system != "" {
		found.written += "/" + found.system
	}

	return found
}

func systemIn(urlPath string) string {
	_, system, _ := strings.Cut(urlPath, "/Systems/")

	return system
}

func (a address) normal() address {
	a.host = strings.TrimSuffix(strings.ToLower(a.host), ".")
	if ip, err := netip.ParseAddr(a.host); err == nil {
		a.host = ip.Unmap().WithZone("").String()
	}

	// Vendors' drivers speak HTTPS.
	if a.port == cmp.Or(usualPorts[a.protocol], usualPorts["https"]) {
		a.port = 0
	}

	if system := strings.Trim(a.system, "/"); system != "" {
		a.system = path.Base(system)
	}
	if unescaped, err := url.PathUnescape(a.system); err == nil {
		a.system = unescaped
	}

	return a
}

func (a address) String() string { return a.written }
