package inventory

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// Listed is a host as an inventory names it, with nothing of its login.
type Listed struct {
	Name  string
	Roles []string
	// Addresses holds the addresses or names that it is reached at.
	Addresses []string
}

// List reads the text of an inventory, and opens no file. beside holds the text
// of the files of group_vars and host_vars, by their paths from its folder.
func List(file, text string, beside map[string]string) ([]Listed, error) {
	r, err := parseInventory(file, text)
	if err != nil {
		return nil, err
	}

	files := varFiles{known: map[string]vars{}}

	for _, name := range slices.Sorted(maps.Keys(beside)) {
		folder, rest, _ := strings.Cut(name, "/")
		owner, _, isFolder := strings.Cut(rest, "/")

		if extension := path.Ext(owner); !isFolder && slices.Contains(varExtensions, extension) {
			owner = strings.TrimSuffix(owner, extension)
		}

		files.add(path.Join(folder, owner), path.Join(path.Dir(file), name), beside[name])
	}

	var hosts []Listed

	for _, h := range r.order {
		merged, roles := r.describe(h, func(folder, name string) vars { return files.known[path.Join(folder, name)] })
		listed := Listed{Name: h.name, Roles: roles}

		// Kubespray calls the address of a host's cluster traffic ip.
		for _, address := range []string{cmp.Or(merged["ansible_ssh_host"], merged["ansible_host"], h.name), merged["ip"]} {
			if plainAddress.MatchString(address) && !slices.Contains(listed.Addresses, address) {
				listed.Addresses = append(listed.Addresses, address)
			}
		}

		hosts = append(hosts, listed)
	}

	return hosts, files.err
}
