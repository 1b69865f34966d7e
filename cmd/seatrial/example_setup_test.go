package main

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/need"
)

func TestToolsLeavesAFolderOfTheUsersAlone(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the programs are for Linux")
	}

	r := cli.New(t)
	r.Write("work/scratch/notes", "mine")

	assert.Contains(t, r.Expect(2, "tools", "work").Stderr, "expected a new or empty folder")
	assert.Equal(t, "mine", r.Read("work/scratch/notes"))
}

func TestAnExampleWithoutItsProgramsNamesTheCommand(t *testing.T) {
	need.Root(t)
	t.Setenv("SEATRIAL_TOOLS", "")
	assert.NoError(t, os.Unsetenv("SEATRIAL_TOOLS"))

	r := cli.New(t)
	assert.Contains(t, r.Expect(0, "init", "--example", "k8s-contrail").Stdout, "seatrial tools .tools && seatrial run")
	assert.Regexp(t, "`seatrial tools \\S*\\.tools` fetches them", r.Expect(3, "run", "scenario.yaml").String())
}

func TestDoctorNamesAMissingController(t *testing.T) {
	need.Root(t)

	r := cli.New(t)
	r.Prefix = []string{"unshare", "--mount", "sh", "-c", `mount -t tmpfs none /sys/fs/cgroup && exec "$@"`, "sh"}

	const hosts = "version: 1\nunderlay: {driver: sandbox, hosts: [a]}\nverify: [{cmd: test -d /etc, hosts: a}]\n"
	r.Write("plain.yaml", hosts)
	r.Write("cluster.yaml", hosts+"kubernetes: {hosts: a}\n")

	assert.Regexp(t, `pods in sandbox hosts +unavailable .* cpu, cpuset, memory, pids`, r.Expect(0, "doctor", "plain.yaml").Stdout)
	assert.Regexp(t, `pods in sandbox hosts +failed .* cpu, cpuset, memory, pids`, r.Expect(3, "doctor", "cluster.yaml").Stdout)
}
