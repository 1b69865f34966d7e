package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/fixtures/manual"
)

func TestTheTutorial(t *testing.T) {
	t.Parallel()

	manual.Follow(t, cli.New(t), "../../docs/tutorial.md")
}

func TestThePageOnExtending(t *testing.T) {
	t.Parallel()

	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)

	// The reader has a home of their own, but shares our modules and compiled packages, and so needs no network.
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	require.NoError(t, err)

	compiled, modules, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
	flags := slices.Concat(cli.BuildFlags()[1:], strings.Fields(os.Getenv("GOFLAGS")))

	reader := cli.New(t)
	reader.Env = append(reader.Env, "CHECKOUT="+checkout, "GOCACHE="+compiled, "GOMODCACHE="+modules,
		"GOPROXY=off", "GOFLAGS="+strings.Join(flags, " "))

	manual.Follow(t, reader, "../../docs/extending.md")
}
