package reduce

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/internal/mask"
)

// freeText names the keys whose text a template may have put a secret into.
var freeText = []string{"user_data", "meta_data", "network_config", "cmdline", "uri", "image"}

// writer writes a site as YAML. The zero value hides nothing, and is for a private file.
type writer struct {
	// secrets is set for a file that others may read.
	secrets *mask.Set
	// dir is where the file goes. Paths under it are written relative to it.
	dir string
}

func (w writer) file(s site, comment ...string) []byte {
	var out strings.Builder

	for _, line := range comment {
		fmt.Fprintln(&out, "#", topology.Escape(line))
	}

	fmt.Fprintf(&out, "version: 1\nname: %s\ndriver: %s\nnetworks:\n", topology.Scalar(s.name), s.driver)

	for _, network := range s.networks {
		fmt.Fprintf(&out, "  %s: %s\n", topology.Scalar(network.key), w.value(network.value, ""))
	}

	out.WriteString("hosts:\n")

	for _, host := range s.hosts {
		lead := "  - "

		for _, key := range host.keys {
			fmt.Fprintf(&out, "%s%s: %s\n", lead, key.key, w.value(key.value, key.key))
			lead = "    "
		}

		out.WriteString("    interfaces:\n")

		for _, link := range host.links {
			fmt.Fprintf(&out, "      - %s\n", w.value(link, ""))
		}
	}

	return []byte(out.String())
}

// value writes the value of a key on one line.
func (w writer) value(value any, key string) string {
	var parts []string

	switch value := value.(type) {
	case mapping:
		for _, inner := range value {
			parts = append(parts, topology.Scalar(inner.key)+": "+w.value(inner.value, inner.key))
		}

		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, w.value(item, key))
		}

		return "[" + strings.Join(parts, ", ") + "]"
	case localPath:
		return w.value(w.relative(string(value)), key)
	case secret:
		if w.secrets != nil {
			return "{env: " + value.variable + "}"
		}

		return topology.Scalar(value.text)
	case string:
		if w.secrets != nil && slices.Contains(freeText, key) {
			value = w.secrets.String(value)
		}

		return topology.Scalar(value)
	default:
		return fmt.Sprint(value)
	}
}

func (w writer) relative(path string) string {
	inside, err := filepath.Rel(w.dir, path)
	if w.dir == "" || err != nil || !filepath.IsLocal(inside) {
		return path
	}

	return inside
}
