package mask

import "strings"

// node is a radix tree of secrets, so that the time to find them does not grow with their number.
type node struct {
	label string
	// initials has the first byte of each child's label.
	initials string
	children []*node
	// ends says that a secret ends with the label.
	ends bool
}

func (n *node) insert(text string) {
	for text != "" {
		at := strings.IndexByte(n.initials, text[0])
		if at < 0 {
			n.initials += text[:1]
			n.children = append(n.children, &node{label: text, ends: true})
			return
		}

		n = n.children[at]
		shared := sharedLength(n.label, text)
		if shared < len(n.label) {
			n.split(shared)
		}
		text = text[shared:]
	}

	n.ends = true
}

func (n *node) split(at int) {
	rest := *n
	rest.label = n.label[at:]

	*n = node{label: n.label[:at], initials: rest.label[:1], children: []*node{&rest}}
}

func sharedLength(a, b string) int {
	length := 0
	for length < len(a) && length < len(b) && a[length] == b[length] {
		length++
	}

	return length
}

// cursor is a place in the tree: offset bytes into a node's label, and depth bytes from the root.
type cursor struct {
	node          *node
	offset, depth int
}

// step goes on by one byte, if some secret does.
func (c cursor) step(b byte) (cursor, bool) {
	if c.offset < len(c.node.label) {
		return cursor{c.node, c.offset + 1, c.depth + 1}, c.node.label[c.offset] == b
	}

	at := strings.IndexByte(c.node.initials, b)
	if at < 0 {
		return c, false
	}

	return cursor{c.node.children[at], 1, c.depth + 1}, true
}

func (c cursor) atSecretsEnd() bool { return c.offset == len(c.node.label) && c.node.ends }

func (c cursor) canGoOn() bool { return c.offset < len(c.node.label) || len(c.node.children) > 0 }
