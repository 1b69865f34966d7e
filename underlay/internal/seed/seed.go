// Package seed writes the disk that cloud-init's NoCloud source reads.
//
// The user's user-data is passed on untouched. The lab's login goes into
// meta-data and vendor-data, which cloud-init merges beneath it.
package seed

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/internal/iso"
)

// Guest is what a seed is made from.
type Guest struct {
	// Host's cards all have a MAC.
	Host     scenarios.Host
	Networks []scenarios.Network
	Instance string
	// AuthorizedKeys are lines of an authorized_keys file.
	AuthorizedKeys []string
	// HostKeys holds cloud-init's ssh_keys, such as ed25519_private.
	HostKeys map[string]string
}

// Files is a seed's content by file name.
type Files map[string]string

type mapping = map[string]any

// New returns the guest's seed.
func New(guest Guest) (Files, error) {
	given := guest.Host.CloudInit
	if given.UserDataFile != "" {
		data, err := os.ReadFile(given.UserDataFile)
		if err != nil {
			return nil, fmt.Errorf("user_data_file: %w", err)
		}
		given.UserData = string(data)
	}
	if strings.HasPrefix(given.UserData, "#cloud-config") && !strings.HasPrefix(given.UserData, "#cloud-config-") {
		// cloud-init would skip all of it with a warning. A node allows the repeated keys that cloud-init allows.
		if err := yaml.Unmarshal([]byte(given.UserData), &yaml.Node{}); err != nil {
			return nil, fmt.Errorf("user_data: %w", err)
		}
	}
	meta := mapping{"instance-id": guest.Instance, "local-hostname": guest.Host.Name}
	if err := yaml.Unmarshal([]byte(given.MetaData), &meta); err != nil {
		return nil, fmt.Errorf("meta_data: %w", err)
	}
	if meta == nil {
		return nil, fmt.Errorf("meta_data: expected a mapping, found %q", given.MetaData)
	}
	meta["public-keys"] = append(publicKeys(meta["public-keys"]), guest.AuthorizedKeys...)
	return Files{
		"user-data":      cmp.Or(given.UserData, "#cloud-config\n{}\n"),
		"meta-data":      text(meta),
		"vendor-data":    "#cloud-config\n" + text(vendorData(guest)),
		"network-config": cmp.Or(given.NetworkConfig, text(networkConfig(guest))),
	}, nil
}

// publicKeys flattens the forms that meta-data may give keys in.
func publicKeys(value any) []string {
	var keys []string
	switch value := value.(type) {
	case string:
		keys = strings.Split(strings.TrimSpace(value), "\n")
	case []any:
		for _, item := range value {
			keys = append(keys, publicKeys(item)...)
		}
	case mapping:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			keys = append(keys, publicKeys(value[name])...)
		}
	}
	return keys
}

// SetsHostKeys reports whether the user's own host keys may replace the lab's.
func (f Files) SetsHostKeys() bool {
	return regexp.MustCompile(`(?m)^["']?ssh_keys["']?:`).MatchString(f["user-data"])
}

func vendorData(guest Guest) mapping {
	// Root and the default user get the keys of meta-data.
	config := mapping{"disable_root": false}
	if len(guest.HostKeys) > 0 { // even an empty ssh_keys keeps cloud-init from making its own
		config["ssh_keys"] = guest.HostKeys
	}
	if user := guest.Host.SSH.User; user != "" && user != "root" {
		config["user"] = mapping{"name": user, "sudo": "ALL=(ALL) NOPASSWD:ALL"}
	}
	return config
}

func text(value mapping) string {
	data, _ := yaml.Marshal(value) // it holds only what YAML has decoded, text and numbers
	return string(data)
}

// ISO returns the seed as a disk image with the label that cloud-init looks for.
func (f Files) ISO() ([]byte, error) { return iso.Image("cidata", f) }
