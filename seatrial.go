// Package seatrial runs scenarios from Go, and holds the one list of built-in step
// kinds and drivers. [Run] runs a file. [Deploy] keeps its lab for your own tests.
package seatrial

import (
	"slices"

	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/steps/contrail"
	"github.com/seatrial/seatrial/steps/crashes"
	"github.com/seatrial/seatrial/steps/endpoint"
	"github.com/seatrial/seatrial/steps/etcd"
	"github.com/seatrial/seatrial/steps/fault"
	"github.com/seatrial/seatrial/steps/files"
	"github.com/seatrial/seatrial/steps/inventory"
	"github.com/seatrial/seatrial/steps/kube"
	"github.com/seatrial/seatrial/steps/machine"
	"github.com/seatrial/seatrial/steps/output"
	"github.com/seatrial/seatrial/steps/salt"
	"github.com/seatrial/seatrial/steps/shell"
	"github.com/seatrial/seatrial/steps/traffic"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/baremetal"
	"github.com/seatrial/seatrial/underlay/libvirt"
	"github.com/seatrial/seatrial/underlay/local"
	"github.com/seatrial/seatrial/underlay/sandbox"
	"github.com/seatrial/seatrial/underlay/ssh"
)

// Builtin returns the step kinds and drivers of the seatrial command.
func Builtin() runner.Catalog {
	return runner.Catalog{
		Kinds: slices.Concat(
			shell.Kinds(),
			output.Kinds(),
			files.Kinds(),
			endpoint.Kinds(),
			traffic.Kinds(),
			crashes.Kinds(),
			etcd.Kinds(),
			kube.Kinds(),
			contrail.Kinds(),
			machine.Kinds(),
			fault.Kinds(),
			inventory.Kinds(),
			salt.Kinds(),
		),
		Drivers: map[string]underlay.Driver{
			"ssh":       ssh.New(),
			"local":     local.New(),
			"sandbox":   sandbox.New(),
			"libvirt":   libvirt.New(),
			"baremetal": baremetal.New(),
		},
	}
}
