package capture

import (
	"cmp"
	"errors"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/walk"
)

// bundleAround returns the innermost report that holds a file or folder.
func (r *reading) bundleAround(name walk.Name) (bundle walk.Name, found bool) {
	for {
		if r.bundles[name] != "" {
			return name, true
		}

		if name.Inside == "" {
			return name, false
		}

		name.Inside = name.Inside[:max(strings.LastIndexByte(name.Inside, '/'), 0)]
	}
}

var errStray = errors.New("it lies within a report, and not where that keeps its host's files")

// setStraysAside drops what a report holds of containers and pods, which would else become hosts.
func (r *reading) setStraysAside() {
	for _, file := range r.usable() {
		bundle, found := r.bundleAround(file.Name)
		isOwn := file.root == bundle.Path() || strings.HasPrefix(file.root+"/", bundle.Path()+collectors)

		if found && !isOwn {
			file.problem = errStray
		}
	}
}

// ranked returns the usable files, those first that are to be believed first.
func (r *reading) ranked() []*sentFile {
	files := r.usable()

	slices.SortStableFunc(files, func(a, b *sentFile) int {
		byName := cmp.Compare(a.Path(), b.Path())
		if a.kind == netplanKind {
			byName = cmp.Compare(path.Base(b.Path()), path.Base(a.Path())) // a later file overrides
		}

		return cmp.Or(
			cmp.Compare(a.kind.tier, b.kind.tier),
			slices.Index(kinds, a.kind)-slices.Index(kinds, b.kind),
			b.fullness()-a.fullness(),
			byName)
	})

	return files
}

// fullness ranks a command's output above a file of settings, and `ip -d address` above `ip route`.
func (f *sentFile) fullness() int {
	score := 0
	add := func(holds bool, points int) {
		if holds {
			score += points
		}
	}

	add(strings.Contains(f.Path(), "/sos_commands/"), 1)

	if f.kind == ipKind {
		s := f.source.machines[0].stack

		add(s.allAddresses, 2)
		add(s.allLinks, 4)
		add(s.allLinks && s.devices["lo"].detailed, 8)
	}

	return score
}

// nameless is what a file says of a host that it does not name.
type nameless struct {
	*machine
	file *sentFile
}

// nameHosts names those hosts: as another file of their folder does, else by the flag, else by their folder.
func (r *reading) nameHosts() {
	byRoot := map[string][]nameless{}

	for _, file := range r.ranked() {
		for _, m := range file.source.machines {
			if m.Name == "" {
				byRoot[file.root] = append(byRoot[file.root], nameless{m, file})
			}
		}
	}

	byFolder := map[string][]nameless{}

	for _, root := range inOrder(byRoot) {
		parts := byRoot[root]

		told := ""
		for _, part := range parts {
			told = cmp.Or(told, cmp.Or(part.aliases...))
		}

		name := cmp.Or(told, r.Host)
		isShared := name == "" && holdsSeveralHosts(parts)

		if name == "" && !isShared {
			folder := hostOfFolder(root, parts[0].file.Start)
			byFolder[folder] = append(byFolder[folder], parts...)
		}

		for _, part := range parts {
			part.Name = cmp.Or(name, hostOfFolder(root, part.file.Start))
			part.namedByPlace = name == ""

			if isShared {
				part.Name = cmp.Or(hostOfFile(part.file.Path()), part.Name)
			}
		}
	}

	// A name that the folders of several hosts have, such as tmp, is of none of them.
	for _, parts := range byFolder {
		if !holdsSeveralHosts(parts) {
			continue
		}

		for _, part := range parts {
			part.Name = hostOfFolder(path.Dir(part.file.root), part.file.Start)
		}
	}
}

// holdsSeveralHosts reports whether two loose files of one folder cannot be of the same host.
func holdsSeveralHosts(parts []nameless) bool {
	for i, a := range parts {
		for _, b := range parts[:i] {
			areLoose := !a.file.known && !b.file.known && a.file != b.file && a.file.kind == b.file.kind

			if areLoose && a.stack != nil && b.stack != nil && a.stack.excludes(b.stack) {
				return true
			}
		}
	}

	return false
}

// excludes reports whether links of the same name all have another MAC, or, where that is not known, another address.
func (s *stack) excludes(other *stack) bool {
	differs := false

	for name, own := range s.devices {
		told := other.devices[name]

		switch {
		case told == nil || own.isContainers():
		case own.current != "" && told.current != "":
			if own.current == told.current {
				return false
			}

			differs = true
		case len(own.addresses) > 0 && len(told.addresses) > 0:
			if slices.Contains(told.addresses, own.addresses[0]) {
				return false
			}

			differs = true
		}
	}

	// Two whole listings with no link in common are of two hosts as well.
	return differs || s.allLinks && other.allLinks
}

// sources returns a source for each tier, in which each host stands once.
func (r *reading) sources() []Source {
	sources := make([]Source, tiers)

	type key struct {
		tier tier
		name string
	}

	namesakes := map[key][]*machine{}

	for _, file := range r.ranked() {
		source := &sources[file.kind.tier]
		source.networks = append(source.networks, file.source.networks...)
		source.Silent = append(source.Silent, file.source.Silent...)

		for _, m := range file.source.machines {
			m.origin = cmp.Or(m.origin, file.label())

			short := key{file.kind.tier, shortName(m.Name)}

			if at := slices.IndexFunc(namesakes[short], m.isNamedAs); at >= 0 {
				namesakes[short][at].absorb(m)

				continue
			}

			namesakes[short] = append(namesakes[short], m)
			source.machines = append(source.machines, m)
		}
	}

	for _, file := range r.files {
		if file.kind != nil && file.problem != nil && !errors.Is(file.problem, errStray) {
			sources[file.kind.tier].broken = append(sources[file.kind.tier].broken, file.label())
		}
	}

	return sources
}

// shortName leaves an address whole.
func shortName(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name
	}

	short, _, _ := strings.Cut(strings.ToLower(name), ".")

	return short
}

// isNamedAs takes a host of the same short name. One may lack the domain, unless their links tell them apart.
func (m *machine) isNamedAs(other *machine) bool {
	if m.Name == other.Name {
		return true
	}

	bothHaveDomains := strings.Contains(m.Name, ".") && strings.Contains(other.Name, ".")
	linksDiffer := m.stack != nil && other.stack != nil && m.stack.excludes(other.stack)

	return !bothHaveDomains && !linksDiffer
}

// label names a file in a dispute: by its own name and the folder of its host.
func (f *sentFile) label() string { return path.Join(path.Base(f.root), path.Base(f.Path())) }
