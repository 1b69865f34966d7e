// Package fault holds the scripts with which a host breaks and heals itself.
package fault

import (
	"crypto/rand"
	_ "embed" // for the script
	"fmt"
	"maps"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/sh"
)

const (
	// LeaseSeconds is how long a fault outlasts its last renewal.
	LeaseSeconds = 30
	// ExitGone is the exit code of [Heal] for a fault that is no longer there.
	ExitGone = 75
)

// Make is the script that makes a fault. It lists its variables.
//
//go:embed make.sh
var Make string

// Renew and Heal need only the variable id.
const (
	Renew = `[ -d "$dir" ] || exit 75
true >"$dir/renewed"`
	Heal = `[ -d "$dir" ] || exit 75
sh "$dir/undo" || exit 1
rm -rf "$dir"`
)

// Script returns a script with its variables set.
func Script(body string, variables map[string]string) string {
	var text strings.Builder

	for _, name := range slices.Sorted(maps.Keys(variables)) {
		fmt.Fprintf(&text, "%s=%s\n", name, sh.Quote(variables[name]))
	}

	fmt.Fprintf(&text, "lease=%d\n", LeaseSeconds)
	text.WriteString("dir=/run/seatrial-faults/$id\nexport PATH=\"$PATH:/usr/sbin:/sbin\"\n")

	return text.String() + body
}

// DescribeRunner adds the variables by which a host can tell that it is this machine, whatever its address and its
// boot id: this process's name and start, and a socket that only its network namespace shows until release is called.
func DescribeRunner(variables map[string]string) (release func(), err error) {
	variables["runner_socket"] = "seatrial-" + rand.Text()
	variables["runner_name"] = variables["runner_socket"]
	variables["runner_start"] = ""

	if runtime.GOOS != "linux" { // and the script refuses any host that is not
		return func() {}, nil
	}

	stat, err := os.ReadFile("/proc/self/stat")
	if err != nil {
		return nil, err
	}

	const startField = 19 // of those after the name

	text := string(stat)
	nameEnd := strings.LastIndexByte(text, ')') + 1

	variables["runner_name"] = text[strings.IndexByte(text, '('):nameEnd]
	variables["runner_start"] = strings.Fields(text[nameEnd:])[startField]

	listener, err := net.Listen("unix", "@"+variables["runner_socket"])
	if err != nil {
		return nil, err
	}

	return func() { _ = listener.Close() }, nil
}
