package inventory

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/seatrial/seatrial/cmd/internal/yamlerror"
)

// vaulted stands for a value that only Ansible can decrypt.
const vaulted = "$ANSIBLE_VAULT"

type entry struct{ key, value *yaml.Node }

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// entries returns a mapping's keys in order, after those that it merges in. A list or a lone text gives keys with no value.
func entries(node *yaml.Node, depth int) (all []entry) {
	switch node = resolve(node); {
	case depth > 4 || node.ShortTag() == "!!null":
	case node.Kind == yaml.ScalarNode:
		return []entry{{node, &yaml.Node{}}}
	case node.Kind == yaml.MappingNode:
		var own []entry
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].ShortTag() == "!!merge" {
				all = append(all, entries(pair[1], depth+1)...)
			} else {
				own = append(own, entry{resolve(pair[0]), resolve(pair[1])})
			}
		}
		return append(all, own...)
	default:
		for _, item := range node.Content {
			all = append(all, entries(item, depth+1)...)
		}
	}
	return all
}

func varsOf(node *yaml.Node) vars {
	found := vars{}
	for _, e := range entries(node, 0) {
		if e.value.Kind == yaml.ScalarNode && e.value.ShortTag() != "!!null" {
			found[e.key.Value] = e.value.Value
		} else if inner := entries(e.value, 0); len(inner) == 1 && inner[0].key.Value == "__ansible_vault" {
			found[e.key.Value] = vaulted
		}
	}
	return found
}

func parse(path, text string) (*yaml.Node, error) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return nil, fmt.Errorf("%s: %s", path, yamlerror.Text(err))
	}
	return &root, nil
}

// readYAML also takes what `ansible-inventory --list` prints, where hosts and children are lists.
func (r *reader) readYAML(text string) error {
	root, err := parse(r.path, text)
	if err != nil {
		return err
	}
	var meta *yaml.Node
	visits := 0
	for _, e := range entries(root, 0) {
		switch {
		case e.key.Value == "_meta":
			meta = e.value
		case e.key.Value == "plugin" && e.value.Kind == yaml.ScalarNode:
			return r.errorf(e.key.Line, "expected a static inventory, found a plugin's settings; give the output of `ansible-inventory --list`")
		default:
			if err := r.readGroup(e, &visits); err != nil {
				return err
			}
		}
	}
	if meta == nil {
		return nil
	}
	for _, part := range entries(meta, 0) {
		for _, e := range entries(part.value, 0) {
			if h := r.hosts[e.key.Value]; h != nil && part.key.Value == "hostvars" {
				maps.Copy(h.vars, varsOf(e.value))
			}
		}
	}
	return nil
}

func (r *reader) readGroup(described entry, visits *int) error {
	g := r.group(described.key.Value)
	for _, part := range entries(described.value, 0) {
		if !slices.Contains([]string{"vars", "hosts", "children"}, part.key.Value) {
			return r.errorf(part.key.Line, "expected hosts, children or vars in the group %.40q", g.name)
		} else if part.key.Value == "vars" {
			maps.Copy(g.vars, varsOf(part.value))
			continue
		}
		for _, e := range entries(part.value, 0) {
			var err error
			if *visits++; *visits > 100*mostHosts { // aliases can repeat without end
				err = r.errorf(e.key.Line, "%v", errTooMany)
			} else if e.key.Value == "" {
				err = r.errorf(e.key.Line, "expected a name under %s", part.key.Value)
			} else if part.key.Value == "hosts" {
				err = r.addHosts(e.key.Line, g, e.key.Value, varsOf(e.value))
			} else if err = r.addChild(e.key.Line, g, e.key.Value); err == nil {
				err = r.readGroup(e, visits)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

var varExtensions = []string{"", ".yml", ".yaml", ".json"}

// varFiles reads group_vars and host_vars.
type varFiles struct {
	dir   string
	known map[string]vars
	err   error
}

func (f *varFiles) of(folder, name string) vars {
	base := filepath.Join(f.dir, folder, name)
	if found, read := f.known[base]; read || filepath.Base(base) != name {
		return found
	}
	paths := []string{base, base + ".yml", base + ".yaml", base + ".json"}
	inside, _ := os.ReadDir(base) // it need not be a folder
	for _, file := range inside {
		if slices.Contains(varExtensions, filepath.Ext(file.Name())) {
			paths = append(paths, filepath.Join(base, file.Name()))
		}
	}
	f.known[base] = vars{}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}

		text, err := readText(path)
		f.err = errors.Join(f.err, err)
		f.add(base, path, text)
	}
	return f.known[base]
}

// add lays a file's variables over those of its owner, a group or a host.
func (f *varFiles) add(owner, path, text string) {
	if strings.HasPrefix(text, vaulted) {
		return
	}

	root, err := parse(path, text)
	if err != nil {
		f.err = errors.Join(f.err, err)

		return
	}

	if f.known[owner] == nil {
		f.known[owner] = vars{}
	}

	maps.Copy(f.known[owner], varsOf(root))
}
