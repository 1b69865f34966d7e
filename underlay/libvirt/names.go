package libvirt

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/probe"
)

// addNames appends its arguments to /etc/hosts, once. Where cloud-init writes that
// file anew at each boot, as in Debian's images, its templates get them too.
const addNames = `
add() {
	file=$1
	shift
	grep -qsxF "$1" "$file" || printf '%s\n' "" "$@" >>"$file"
}

if grep -qs manage_etc_hosts /etc/hosts; then
	for template in /etc/cloud/templates/hosts.*.tmpl; do
		[ ! -f "$template" ] || add "$template" "$@"
	done
fi
add /etc/hosts "$@"
`

var hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// hostLines returns the lab's part of /etc/hosts. As on a sandbox host, a name leads to the address that SSH uses.
func (l *lab) hostLines() []string {
	lines := []string{"# The hosts of the seatrial lab " + l.id}

	for _, v := range l.vms {
		hasAddress := slices.ContainsFunc(v.Interfaces, v.logsInOver)
		if !hasAddress || !hostName.MatchString(v.Name) {
			continue
		}

		short, _, _ := strings.Cut(v.Name, ".")
		lines = append(lines, strings.Join(slices.Compact([]string{v.Address, v.Name, short}), " "))
	}

	return lines
}

// teachNames lets a VM find the others by name. It is done over SSH, since the
// user's own user-data would replace what the seed asks of cloud-init.
func (v *vm) teachNames(ctx context.Context, client underlay.Transport) error {
	if v.CloudInit.Off() { // an appliance's shell may know no command of ours
		return nil
	}

	words := append([]string{"sh", "-c", addNames, "sh"}, v.lab.hostLines()...)

	err := v.runAsRoot(ctx, client, sh.Join(words...))
	if errors.Is(err, probe.ErrExit) {
		v.lab.site.Warn(fmt.Sprintf("%s: the lab's names are not in its /etc/hosts: %v", v.Name, err))
		return nil
	}

	return err
}

// runAsRoot uses sudo unless the login is root.
func (v *vm) runAsRoot(ctx context.Context, client underlay.Transport, command string) error {
	input := ""
	if v.user() != "root" {
		command = "sudo -S -p '' " + command
		input = v.SSH.Password + "\n"
	}

	_, err := probe.Output(ctx, client, command, input)

	return err
}
