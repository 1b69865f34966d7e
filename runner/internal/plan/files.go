package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	// A larger file is known by its size and time, so that no run waits for its digest.
	largestDigested = 8 << 20
	deepestFolder   = 100
)

// FileDigests returns a digest of each local file that the action reads, by its whole path.
func (n *Node) FileDigests() map[string]string {
	digests := map[string]string{}

	n.eachFile(func(path, _ string) {
		info, err := os.Stat(path)
		if err != nil || info.IsDir() {
			return
		}

		sum := sha256.New()
		hashFile(sum, path, largestDigested)

		digests[absolute(path)] = hex.EncodeToString(sum.Sum(nil)[:8])
	})

	return digests
}

// eachFile visits what the action's Files name, and all that is under it. link is a symbolic link's target.
func (n *Node) eachFile(visit func(path, link string)) {
	for _, pattern := range n.Files {
		matches, _ := filepath.Glob(pattern) // a bad pattern may still be a file's name

		for _, path := range slices.Compact(append([]string{pattern}, matches...)) {
			visitTree(path, 0, visit)
		}
	}
}

func visitTree(path string, depth int, visit func(path, link string)) {
	link, _ := os.Readlink(path)
	visit(path, link)

	if link != "" && depth > 0 || depth == deepestFolder {
		return
	}

	entries, _ := os.ReadDir(path) // a file has none

	for _, entry := range entries {
		if entry.Name() != ".seatrial" { // where runs' own folders go
			visitTree(filepath.Join(path, entry.Name()), depth+1, visit)
		}
	}
}

func hashFile(sum hash.Hash, path string, largest int64) {
	info, err := os.Stat(path)

	switch {
	case err != nil:
		fmt.Fprintln(sum, "missing")
	case !info.Mode().IsRegular():
		fmt.Fprintln(sum, info.Mode())
	case info.Size() > largest:
		fmt.Fprintln(sum, info.Mode(), info.Size(), info.ModTime().UnixNano())
	default:
		fmt.Fprintln(sum, info.Mode()&fs.ModePerm, info.Size())
		fmt.Fprintln(sum, copyFile(sum, path))
	}
}

func copyFile(to io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	_, err = io.Copy(to, file)

	return err
}
