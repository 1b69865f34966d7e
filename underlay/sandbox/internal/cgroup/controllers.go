//go:build linux

package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// forPods are the controllers without which a kubelet starts no pod.
	forPods = []string{"cpu", "cpuset", "memory", "pids"}
	// offered adds those that it uses where the kernel has them.
	offered = append(slices.Clone(forPods), "hugetlb", "io")
)

// Offer makes the top group of version 2 hand the controllers for pods down to the labs.
// systemd hands down only those that a unit has asked for, which can be memory and pids alone.
func (g Group) Offer() {
	for _, node := range g {
		for _, name := range node.toOffer() {
			// One that is refused shows in [Group.Withheld].
			_ = appendTo(filepath.Join(node.Path, "cgroup.subtree_control"), "+"+name+"\n")
		}
	}
}

// Missing returns the controllers for pods that groups below g lack even after [Group.Offer]. It changes nothing.
func (g Group) Missing() []string {
	var coming []string
	for _, node := range g {
		coming = append(coming, node.toOffer()...)
	}

	return without(g.Withheld(), coming)
}

// Withheld returns the controllers for pods that a group below g would lack now.
func (g Group) Withheld() []string {
	var handedDown []string
	for _, node := range g {
		switch {
		case !node.V2:
			// A hierarchy of version 1 is named for its controllers, as in cpu,cpuacct.
			handedDown = append(handedDown, strings.Split(filepath.Base(node.Mount), ",")...)
		case node.Mount == Root:
			handedDown = append(handedDown, node.words("cgroup.subtree_control")...)
		}
	}

	return without(forPods, handedDown)
}

// toOffer returns the controllers that the node could hand down, and does not yet.
func (n Node) toOffer() []string {
	if !n.V2 || n.Mount != Root || n.Crowded() {
		return nil
	}

	available := n.words("cgroup.controllers")
	wanted := without(offered, n.words("cgroup.subtree_control"))

	return slices.DeleteFunc(wanted, func(name string) bool { return !slices.Contains(available, name) })
}

// Crowded reports whether processes keep a group of version 2 from handing controllers down. That
// is so for the top group of a container. The machine's own, which alone has no type, is exempt.
func (n Node) Crowded() bool {
	return len(n.words("cgroup.type")) > 0 && len(n.words("cgroup.procs")) > 0
}

// words reads one of the group's files. One that is not there has none.
func (n Node) words(file string) []string {
	text, _ := os.ReadFile(filepath.Join(n.Path, file))

	return strings.Fields(string(text))
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func appendTo(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()

	_, err = file.WriteString(text)

	return err
}
