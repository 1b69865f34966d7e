// Package sandbox is the driver whose hosts are sets of Linux namespaces over a
// copy-on-write root, on private networks with no route out. It needs root and
// no other program.
//
// A lab's processes are the running program itself, started again under another
// name. This package's init function takes over in them, so any program or test
// that imports it can make labs.
package sandbox

import "github.com/seatrial/seatrial/underlay"

// New returns the sandbox driver, which is also an [underlay.Creator] and an [underlay.Powerer].
// On Linux it has a further method, which says why no pod could start in its hosts:
//
//	ReadyForPods() error
func New() underlay.Driver { return driver{} }

type driver struct{}

var _ interface {
	underlay.Creator
	underlay.Powerer
} = driver{}
