// Command own is another module's build of seatrial, with a driver and a step kind of its own.
package main

import (
	"github.com/seatrial/seatrial"
	"github.com/seatrial/seatrial/cmd/cli"
	"github.com/seatrial/seatrial/underlay/ssh"
)

func main() {
	catalog := seatrial.Builtin()
	catalog.Drivers["rig"] = rigDriver{ssh: ssh.New()}
	catalog.Kinds = append(catalog.Kinds, queueKind)

	cli.Main(catalog)
}
