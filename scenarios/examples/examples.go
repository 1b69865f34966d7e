// Package examples holds the scenarios that `seatrial init` writes.
package examples

import "embed"

// Files has a folder for each example, with its scenario.yaml.
//
//go:embed all:baremetal-failover all:day2 all:hello all:k8s-contrail all:libvirt-failover all:own-tools
var Files embed.FS
