// Package iso writes small ISO 9660 images (ECMA-119) in memory.
//
// Names are stored as they are given, as `mkisofs -allow-lowercase -l` does. Linux and
// pycdlib then find a file by its own name, with no need for Joliet or Rock Ridge.
package iso

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	sectorSize = 2048
	// The volume descriptors follow a system area of 16 sectors.
	primarySector    = 16
	terminatorSector = 17
	firstFreeSector  = 18

	longestLabel = 32
	largestImage = 64 << 20
)

// validPath allows eight levels of 30 characters each. Linux would show capitals in lower case.
var validPath = regexp.MustCompile(`^([a-z0-9_][a-z0-9_.-]{0,29}/){0,7}[a-z0-9_][a-z0-9_.-]{0,29}$`)

// entry is a file or a folder.
type entry struct {
	name   string
	parent *entry
	// children is nil for a file.
	children map[string]*entry
	content  []byte
	sector   int
}

func (e *entry) isFolder() bool { return e.children != nil }

func (e *entry) sortedChildren() []*entry {
	return slices.SortedFunc(maps.Values(e.children), func(a, b *entry) int { return strings.Compare(a.name, b.name) })
}

// Image returns a disk with a label and these files, by their paths. Equal input gives equal bytes.
func Image(label string, files map[string]string) ([]byte, error) {
	if len(label) > longestLabel {
		return nil, fmt.Errorf("expected a label of at most %d bytes, found %q", longestLabel, label)
	}

	root, err := tree(files)
	if err != nil {
		return nil, err
	}

	folders, plainFiles := levelOrder(root)

	// No size depends on a position, so the first encoding is only measured.
	v := volume{label: label, root: root, tableSize: len(pathTable(folders, littleEndian))}
	for _, folder := range folders {
		folder.content = listing(folder)
	}

	v.littleTable = firstFreeSector
	v.bigTable = v.littleTable + sectorsFor(v.tableSize)
	v.sectors = v.bigTable + sectorsFor(v.tableSize)
	for _, e := range slices.Concat(folders, plainFiles) {
		e.sector = v.sectors
		v.sectors += max(1, sectorsFor(len(e.content)))
	}

	if v.sectors > largestImage/sectorSize {
		return nil, fmt.Errorf("expected at most %d MiB on the disk, found %d", largestImage>>20, v.sectors*sectorSize>>20)
	}

	image := make([]byte, v.sectors*sectorSize)
	put := func(sector int, data []byte) { copy(image[sector*sectorSize:], data) }

	put(primarySector, v.primaryDescriptor())
	put(terminatorSector, descriptorHeader(terminatorType))
	put(v.littleTable, pathTable(folders, littleEndian))
	put(v.bigTable, pathTable(folders, bigEndian))
	for _, folder := range folders {
		put(folder.sector, listing(folder))
	}
	for _, file := range plainFiles {
		put(file.sector, file.content)
	}

	return image, nil
}

func sectorsFor(size int) int { return (size + sectorSize - 1) / sectorSize }

func tree(files map[string]string) (*entry, error) {
	root := &entry{name: selfName, children: map[string]*entry{}}
	root.parent = root

	for path, content := range files {
		if !validPath.MatchString(path) {
			return nil, fmt.Errorf("expected a path of short names in lower case, found %q", path)
		}

		names := strings.Split(path, "/")
		folder := root
		for _, name := range names[:len(names)-1] {
			if folder.children[name] == nil {
				folder.children[name] = &entry{name: name, parent: folder, children: map[string]*entry{}}
			}
			folder = folder.children[name]
		}

		versioned := names[len(names)-1] + ";1"
		folder.children[versioned] = &entry{name: versioned, parent: folder, content: []byte(content)}
	}

	return root, nil
}

// levelOrder returns the folders in the order of a path table, and the files.
func levelOrder(root *entry) (folders, files []*entry) {
	folders = []*entry{root}

	for i := 0; i < len(folders); i++ {
		for _, child := range folders[i].sortedChildren() {
			if child.isFolder() {
				folders = append(folders, child)
			} else {
				files = append(files, child)
			}
		}
	}

	return folders, files
}
