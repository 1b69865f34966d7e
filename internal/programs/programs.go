// Package programs fetches real programs into a folder, and changes nothing else on the machine.
// Each comes from the first source that has it: this machine, conda-forge, apt, its makers'
// release, or `go install`. All but the first check what they download against a checksum.
//
//	DIR/bin   programs
//	DIR/cni   CNI plugins
//	DIR/root  unpacked Debian packages, with the libraries that the machine lacks
//	DIR/done  which version of each tool is there
package programs

import (
	"os"
	"os/exec"
	"path/filepath"
)

// Tool is a set of programs that come together, and the places that have them.
type Tool struct {
	Name     string
	Programs []string
	// Folder is under .tools; empty means bin.
	Folder    string
	LinuxOnly bool
	// Check judges the first program once it is in place. Nil accepts it.
	Check check
	// MachineCheck also judges the machine's copy, for a tool whose other sources do not tell their version.
	MachineCheck check

	// Elsewhere lists folders that are searched in place of PATH.
	Elsewhere []string
	Conda     string
	Deb       string
	// MoreDebs are unpacked with deb, which needs them though they are no libraries.
	MoreDebs []string
	// Launcher, if set, gives the command that runs a program of the unpacked deb.
	Launcher func(program string) string
	Releases []release
	GoModule string
	// Tree, in place of programs, lists Debian packages that are unpacked whole into folder.
	Tree []string
}

// OnPath looks on PATH and in the folders that only root's PATH has, but not in except.
func OnPath(name, except string) (string, bool) {
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), "/usr/sbin", "/sbin") {
		if !filepath.IsAbs(dir) || filepath.Clean(dir) == except {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, true
		}
	}
	return "", false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
