// Package inventory reads a static Ansible inventory as SSH hosts. It runs nothing and renders no template.
package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/smallfile"
	"github.com/seatrial/seatrial/scenarios"
)

const (
	largestFile = 64 << 20
	mostHosts   = 10_000
)

// Inventory is the hosts of a file. Each has its groups as roles.
type Inventory struct {
	Underlay scenarios.Underlay
	Unusable []Unusable
	// Local names the hosts with a local connection. They are the machine that runs Ansible, which need not be this one.
	Local []string
}

// Unusable is a host that cannot be logged in to as the file describes it.
type Unusable struct {
	Host string
	Why  error
}

// vars holds the variables that are text or numbers.
type vars map[string]string

type group struct {
	name    string
	vars    vars
	parents []*group
}

type host struct {
	name   string
	vars   vars
	groups []*group
}

// reader gathers one file.
type reader struct {
	path   string
	groups map[string]*group
	hosts  map[string]*host
	order  []*host
}

// A YAML inventory starts with a group's name and a colon, or is JSON.
var startsAsYAML = regexp.MustCompile(`\A(?:\s*#.*\n)*\s*(?:---|%YAML|\{|[^\s\[=]+:[ \t]*(?:[#{&].*)?(?:\n|\z))`)

// Read reads an inventory in INI, YAML or JSON, with the group_vars and host_vars beside it.
func Read(path string) (Inventory, error) {
	text, err := readText(path)
	if err != nil {
		return Inventory{}, err
	}

	r, err := parseInventory(path, text)
	if err != nil {
		return Inventory{}, err
	}

	return r.inventory()
}

func parseInventory(path, text string) (*reader, error) {
	var err error

	r := &reader{path: path, groups: map[string]*group{}, hosts: map[string]*host{}}
	switch {
	case strings.HasPrefix(text, "#!") || strings.HasPrefix(text, "$ANSIBLE_VAULT"):
		err = r.errorf(1, "expected a static inventory, found a script or a vault; give the output of `ansible-inventory --list`")
	case startsAsYAML.MatchString(text) || slices.Contains([]string{".yml", ".yaml", ".json"}, filepath.Ext(path)):
		err = r.readYAML(text)
	default:
		err = r.readINI(text)
	}
	if err == nil && len(r.order) == 0 {
		err = fmt.Errorf("%s: expected an Ansible inventory, found no hosts", path)
	}

	return r, err
}

func readText(path string) (string, error) {
	text, err := smallfile.Text(path, largestFile)
	if bad, ok := errors.AsType[*smallfile.EncodingError](err); ok {
		return "", fmt.Errorf("%s:%d: %w", path, bad.Line, err)
	} else if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, err
}

func (r *reader) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", r.path, line, fmt.Sprintf(format, args...))
}

func (r *reader) group(name string) *group {
	if r.groups[name] == nil {
		r.groups[name] = &group{name: name, vars: vars{}}
	}
	return r.groups[name]
}

func (r *reader) addChild(line int, parent *group, name string) error {
	child := r.group(name)
	if _, loops := lineage([]*group{parent})[child]; loops {
		return r.errorf(line, "the group %q would hold itself", name)
	}
	child.parents = append(child.parents, parent)
	return nil
}

// addHosts takes a pattern such as web[01:20]:2222.
func (r *reader) addHosts(line int, into *group, pattern string, own vars) error {
	pattern, port := splitPort(pattern)
	names, err := expand(pattern)
	if err != nil {
		return r.errorf(line, "%v", err)
	}
	for _, name := range names {
		h := r.hosts[name]
		if h == nil && len(r.order) == mostHosts {
			return r.errorf(line, "%v", errTooMany)
		} else if h == nil {
			h = &host{name: name, vars: vars{}}
			r.hosts[name], r.order = h, append(r.order, h)
		}
		if port != "" {
			h.vars["ansible_port"] = port
		}
		maps.Copy(h.vars, own)
		h.groups = append(h.groups, into)
	}
	return nil
}

// lineage returns the groups and all above them, each with its distance from the top.
func lineage(groups []*group) map[*group]int {
	depths := map[*group]int{}
	var depth func(*group) int
	depth = func(g *group) int {
		if _, known := depths[g]; !known {
			if depths[g] = 1; g.name == "all" {
				depths[g] = 0
			}
			for _, parent := range g.parents {
				depths[g] = max(depths[g], depth(parent)+1)
			}
		}
		return depths[g]
	}
	for _, g := range groups {
		depth(g)
	}
	return depths
}

// describe returns a host's variables and roles. It lays variables over each other in
// Ansible's order: groups from the top down, their files, the host's own, its files.
func (r *reader) describe(h *host, inFiles func(folder, name string) vars) (merged vars, roles []string) {
	depths := lineage(append(h.groups, r.group("all")))
	groups := slices.SortedFunc(maps.Keys(depths), func(a, b *group) int { return cmp.Or(depths[a]-depths[b], cmp.Compare(a.name, b.name)) })
	merged = vars{}

	for _, g := range groups {
		maps.Copy(merged, g.vars)

		if g.name != "all" && g.name != "ungrouped" {
			roles = append(roles, g.name)
		}
	}

	for _, g := range groups {
		maps.Copy(merged, inFiles("group_vars", g.name))
	}

	maps.Copy(merged, h.vars)
	maps.Copy(merged, inFiles("host_vars", h.name))
	slices.Sort(roles)

	return merged, roles
}

func (r *reader) inventory() (Inventory, error) {
	absolute, _ := filepath.Abs(r.path)
	found := Inventory{Underlay: scenarios.Underlay{Name: filepath.Base(r.path), Path: absolute}}
	files := varFiles{dir: filepath.Dir(r.path), known: map[string]vars{}}
	for _, h := range r.order {
		merged, roles := r.describe(h, files.of)

		if merged.isLocal() {
			found.Local = append(found.Local, h.name)
			continue
		}

		if login, err := merged.login(h.name); err != nil {
			found.Unusable = append(found.Unusable, Unusable{h.name, err})
		} else {
			login.Roles = roles
			found.Underlay.Hosts = append(found.Underlay.Hosts, login)
		}
	}
	return found, files.err
}
