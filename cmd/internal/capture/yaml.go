package capture

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/seatrial/seatrial/cmd/internal/yamlerror"
)

// yamlNodes returns the top of each document. Unlike [documents], it keeps a number such as 21.40 as it is written.
func yamlNodes(path, text string) ([]*yaml.Node, error) {
	var tops []*yaml.Node

	decoder := yaml.NewDecoder(strings.NewReader(text))

	for {
		var document yaml.Node

		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return tops, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: expected YAML: %s", path, yamlerror.Text(err))
		}

		tops = append(tops, document.Content...)
	}
}

// decodeNode fills a struct. Of a key that stands twice it takes the last, as Python's reader does.
// Its error quotes no value, since one in the wrong place can be a password.
func decodeNode(node *yaml.Node, into any) error {
	dropRepeatedKeys(node)

	err := node.Decode(into)
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		line, _, _ := strings.Cut(wrong.Errors[0], ":")

		return fmt.Errorf("%s holds a value of the wrong kind", line)
	}

	return err
}

func dropRepeatedKeys(node *yaml.Node) {
	for _, child := range node.Content {
		dropRepeatedKeys(child)
	}

	if node.Kind != yaml.MappingNode {
		return
	}

	last := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		last[pair[0].Value] = pair[0]
	}

	var kept []*yaml.Node

	for pair := range slices.Chunk(node.Content, 2) {
		if last[pair[0].Value] == pair[0] {
			kept = append(kept, pair...)
		}
	}

	node.Content = kept
}

// keysOf returns a mapping's keys in their order, a list's items, or a lone text.
func keysOf(node *yaml.Node) []string {
	var keys []string

	switch node.Kind {
	case yaml.AliasNode:
		keys = keysOf(node.Alias)
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].ShortTag() != "!!merge" {
				keys = append(keys, pair[0].Value)
			}
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			keys = append(keys, item.Value)
		}
	default:
		if node.ShortTag() != "!!null" && node.Value != "" {
			keys = []string{node.Value}
		}
	}

	return keys
}
