package ironic

import (
	"context"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/scenarios"
)

func lookUpTestName(_ context.Context, _, host string) ([]netip.Addr, error) {
	ip, known := map[string]string{"bmc1.test": "192.0.2.10", "alias.test": "::ffff:192.0.2.10", "bmc2.test": "192.0.2.11"}[host]
	if !known {
		return nil, assert.AnError
	}

	return []netip.Addr{netip.MustParseAddr(ip)}, nil
}

func TestSpellingsOfABMC(t *testing.T) {
	type info = map[string]any

	for _, c := range []struct {
		ours     string
		theirs   info
		expected likeness
	}{
		{"ipmi://192.0.2.10", info{"ipmi_address": "192.0.2.10", "ipmi_port": 623.0}, same},
		{"ipmi://192.0.2.10", info{"ipmi_address": " 192.0.2.10 ", "ipmi_port": nil}, same},
		{"ipmi://192.0.2.10", info{"redfish_address": "http://192.0.2.10/redfish/v1/"}, same},
		{"ipmi://192.0.2.10", info{"ilo_address": "192.0.2.10"}, same},
		{"ipmi://192.0.2.10", info{"drac_address": "192.0.2.10", "drac_port": "443"}, same},
		{"ipmi://192.0.2.10", info{"drac_host": "192.0.2.10"}, same},
		{"ipmi://192.0.2.10", info{"irmc_address": "192.0.2.10"}, same},
		{"ipmi://192.0.2.10", info{"ibmc_address": "https://admin:word@192.0.2.10"}, same},
		{"ipmi://192.0.2.10", info{"ipmi_address": "192.0.2.10", "redfish_address": "192.0.2.99"}, same},
		{"ipmi://192.0.2.10", info{"ipmi_address": "::ffff:192.0.2.10"}, same},
		{"ipmi://[2001:db8::a]", info{"ipmi_address": "2001:DB8:0:0::A"}, same},
		{"ipmi://[2001:db8::a]", info{"redfish_address": "[2001:db8::a]:443"}, same},
		{"ipmi://bmc1.test", info{"ipmi_address": "BMC1.test."}, same},
		{"redfish://bmc1.test/redfish/v1/Systems/1", info{"redfish_address": "bmc1.test", "redfish_system_id": "redfish/v1/Systems/1/"}, same},
		{"redfish://bmc1.test/redfish/v1/Systems/1", info{"redfish_address": "https://bmc1.test/redfish/v1/Systems/1"}, same},

		{"redfish://192.0.2.10", info{"redfish_address": "192.0.2.10", "redfish_system_id": "/redfish/v1/Systems/1"}, likely},
		{"redfish://192.0.2.10/redfish/v1/Systems/1", info{"ilo_address": "192.0.2.10"}, likely},
		{"redfish://192.0.2.10/redfish/v1/Systems/self", info{"redfish_address": "192.0.2.10", "redfish_system_id": "Self"}, likely},
		{"ipmi://192.0.2.10", info{"redfish_address": "192.0.2.10:8443"}, likely},
		{"ipmi://192.0.2.10", info{"ipmi_address": "bmc1.test"}, likely},
		{"ipmi://alias.test", info{"ipmi_address": "bmc1.test"}, likely},
		{"ipmi://bmc1", info{"ipmi_address": "bmc1.test"}, likely},
		{"ipmi://192.0.2.10", info{"ipmi_address": "192.000.002.010"}, likely},
		{"ipmi://192.0.2.8", info{"ipmi_address": "192.0.2.010"}, likely},
		{"ipmi://192.0.2.10", info{"ipmi_address": "192.0.2.10", "ipmi_bridging": "single", "ipmi_target_address": "0x72"}, likely},

		{"ipmi://192.0.2.10", info{"ipmi_address": "unlisted.test"}, unknown},
		{"ipmi://192.0.2.10", info{"ipmi_address": "2001:db8::a"}, unknown},
		{"ipmi://192.0.2.10", info{"redfish_address": "https://[oops"}, unknown},
		{"ipmi://192.0.2.10", info{"content": "** Redacted - requires baremetal:node:get:driver_info permission. **"}, unknown},
		{"ipmi://192.0.2.10:6230", info{"redfish_address": "http://192.0.2.10:8000"}, unknown},

		{"ipmi://192.0.2.10", info{"ipmi_address": "192.0.2.11", "ipmi_local_address": "0x20"}, different},
		{"ipmi://192.0.2.10", info{"ipmi_address": "bmc2.test"}, different},
		{"ipmi://192.0.2.10:6230", info{"ipmi_address": "192.0.2.10", "ipmi_port": "6231"}, different},
		{"redfish://192.0.2.10/redfish/v1/Systems/1", info{"redfish_address": "192.0.2.10", "redfish_system_id": "/redfish/v1/Systems/2"}, different},
	} {
		at, err := scenarios.BMC{URL: c.ours}.Endpoint()
		require.NoError(t, err)

		ours := []address{endpointAddress(at)}
		theirs := addressesIn(c.theirs)
		ips := resolve(t.Context(), lookUpTestName, slices.Concat(ours, theirs))

		assert.Equal(t, c.expected, ips.closest(ours, theirs), c)
		assert.Equal(t, c.expected, ips.closest(theirs, ours), c)
		assert.NotContains(t, theirs[0].String(), "word")
	}
}
