//go:build linux

package cgroup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// topGroup is a folder with the files of a top group of version 2. What is written to them stays as it is.
func topGroup(t *testing.T, files map[string]string) Group {
	t.Helper()

	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text+"\n"), 0o600))
	}

	return Group{{Mount: Root, Path: dir, V2: true}}
}

func TestOffer(t *testing.T) {
	const all = "cpuset cpu io memory hugetlb pids rdma misc"

	for name, c := range map[string]struct {
		files            map[string]string
		written, missing []string
	}{
		"systemd hands down only memory and pids": {
			files:   map[string]string{"cgroup.controllers": all, "cgroup.subtree_control": "memory pids", "cgroup.procs": "2"},
			written: []string{"+cpu", "+cpuset", "+hugetlb", "+io"},
		},
		"all are handed down": {
			files: map[string]string{"cgroup.controllers": all, "cgroup.subtree_control": all},
		},
		"the kernel lacks memory": {
			files:   map[string]string{"cgroup.controllers": "cpuset cpu pids", "cgroup.subtree_control": "pids"},
			written: []string{"+cpu", "+cpuset"},
			missing: []string{"memory"},
		},
		// +cpu would be accepted there, and would leave no group below able to hold a process.
		"a container's top group has processes": {
			files:   map[string]string{"cgroup.controllers": all, "cgroup.subtree_control": "", "cgroup.type": "domain", "cgroup.procs": "1"},
			missing: []string{"cpu", "cpuset", "memory", "pids"},
		},
		"a container's top group is empty": {
			files:   map[string]string{"cgroup.controllers": "cpuset cpu memory pids", "cgroup.subtree_control": "cpu", "cgroup.type": "domain"},
			written: []string{"+cpuset", "+memory", "+pids"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			top := topGroup(t, c.files)
			before := top[0].words("cgroup.subtree_control")

			assert.ElementsMatch(t, c.missing, top.Missing())
			assert.Equal(t, before, top[0].words("cgroup.subtree_control"), "asking changes nothing")

			top.Offer()
			assert.ElementsMatch(t, c.written, top[0].words("cgroup.subtree_control")[len(before):])
		})
	}
}

func TestMissingInVersion1(t *testing.T) {
	hybrid := Group{{Mount: Root + "/cpu,cpuacct"}, {Mount: Root + "/cpuset"}, {Mount: Root + "/pids"}, {Mount: Root + "/unified", V2: true}}

	assert.Equal(t, []string{"memory"}, hybrid.Missing())
	assert.Equal(t, forPods, Group{}.Missing(), "no hierarchy can be written")
}
