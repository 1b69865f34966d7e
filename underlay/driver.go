// Package underlay brings a scenario's hosts up, runs commands on them and takes them down.
package underlay

import (
	"context"
	"io"
	"net"

	"github.com/seatrial/seatrial/scenarios"
)

// Site is the part of a lab that one driver is in charge of. A later process
// gets the same Site, so a driver keeps in Dir whatever it must remember.
type Site struct {
	// Lab names the lab; no two labs of one state folder share a name.
	Lab string
	// Dir is a private folder that exists from before Up until after Down.
	Dir string
	// KnownHosts is the file where this underlay's host keys outlive the lab.
	KnownHosts string
	Networks   []scenarios.Network
	Hosts      []scenarios.Host
	// Through opens a TCP connection from any host of the lab, for hosts that name one in their Through.
	Through func(ctx context.Context, host, address string) (net.Conn, error)
	// Progress hears of slow work, such as an upload. total is 0 where it is unknown. It is never nil.
	Progress func(what string, done, total int64)
	// Warn hears of what Up makes otherwise than it was described. It is never nil.
	Warn func(message string)
	// Allowed says why the machines must be left alone, as after the loss of their
	// lease. A driver of shared machines asks it before each change. It is never nil.
	Allowed func() error
	// Reimage says that the user has allowed machines to be wiped.
	Reimage bool
}

// Driver reaches one kind of host. What else it can do, it shows by the
// optional interfaces [Specifier], [Creator], [Provisioner], [Examiner], [Powerer],
// [Booter], [Inspector], [Consoler], [Recorder], [Attacher], [Linker] and [Snapshotter].
type Driver interface {
	// Connect returns the way to a host. It does not log in, and does not block.
	Connect(site Site, host scenarios.Host) (Transport, error)
}

// Creator is a driver whose hosts exist only because a lab made them. They
// outlive the process that called Up.
type Creator interface {
	// Ready says why this machine cannot create such hosts. It changes nothing.
	Ready(ctx context.Context) error
	// Up creates the site's hosts and returns when they take logins.
	Up(ctx context.Context, site Site) error
	// Alive says why a site that was brought up is no longer there.
	Alive(ctx context.Context, site Site) error
	// Down removes all that Up made, also after an Up that was killed half way.
	// It can be repeated, goes on after an error and touches nothing else.
	Down(ctx context.Context, site Site) error
}

// Provisioner is a driver whose hosts are there before a lab and after it, but
// must be started for it. Nothing is undone at teardown.
type Provisioner interface {
	// Examine must find nothing wrong before anything of the lab is created or changed.
	Examiner
	// Provision returns when the hosts take logins. The lab's created hosts are up by then.
	Provision(ctx context.Context, site Site) error
}

// Booter is a driver that can ask a machine about its power, and choose what it boots.
type Booter interface {
	// Powered reports whether the machine is on, whoever switched it.
	Powered(ctx context.Context, site Site, host scenarios.Host) (bool, error)
	// BootOnce cuts the power, starts the machine from "pxe" or "disk" this one time, and returns when it takes logins.
	BootOnce(ctx context.Context, site Site, host scenarios.Host, device string) error
}

// Powerer is a driver that can cut and restore a host's power.
type Powerer interface {
	// Power returns when the host is in that state; it may be in it already.
	Power(ctx context.Context, site Site, host scenarios.Host, on bool) error
}

// Consoler is a driver whose hosts have a serial console.
type Consoler interface {
	// Console writes what the host has printed since Up, also after an Up that failed.
	Console(ctx context.Context, site Site, host scenarios.Host, to io.Writer) error
}

// Linker is a driver that can pull a host's network cable.
type Linker interface {
	// Link returns when the interface is in that state; it may be in it already.
	Link(ctx context.Context, site Site, host scenarios.Host, link scenarios.Interface, up bool) error
}

// Snapshotter is a driver that can save all of a site's hosts as of one moment, memory included.
// Names are plain file names.
type Snapshotter interface {
	// CanSnapshot says, before Up, why Snapshot would fail for this site.
	CanSnapshot(ctx context.Context, site Site) error
	// Snapshot replaces one of the same name. The hosts run on, also after an error.
	Snapshot(ctx context.Context, site Site, name string) error
	// Revert returns when each host is as it was, power and links included, and
	// those that are on take logins and have the right time.
	Revert(ctx context.Context, site Site, name string) error
	// Drop removes a snapshot, which need not exist.
	Drop(ctx context.Context, site Site, name string) error
}

// Transport is a way to one host that logs in when needed, and again after a
// drop. Each call tries once; [Host] does the backing off. It is safe for
// concurrent use.
type Transport interface {
	// Start runs a command as `ssh host command` would. ctx bounds only the start.
	Start(ctx context.Context, request Request) (Process, error)
	// Dial opens a TCP connection from the host. An error that is the far end's
	// doing and not the link's wraps [ErrDialRefused].
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Reset makes the next call log in afresh. What is running goes on.
	Reset()
	// Close drops the link and all that runs over it.
	Close() error
}

// Request is a command to start over a [Transport].
type Request struct {
	// Command is a process's argument on the host, so it holds no secret.
	Command string
	// Stderr gets the error output; nil discards it.
	Stderr io.Writer
	// Terminal, if set, runs the command on a pseudo-terminal.
	Terminal *Terminal
	// SFTP asks for the host's SFTP server. A transport that knows no other way
	// to it runs Command, which then looks for OpenSSH's.
	SFTP bool
}

// Terminal describes a pseudo-terminal.
type Terminal struct {
	Type          string
	Columns, Rows int
}

// Process is a started command. Reads give its output and writes feed its input.
type Process interface {
	io.ReadWriter
	// CloseWrite ends the input.
	CloseWrite() error
	// Wait returns the exit code once the output is read, or why it is unknown.
	Wait() (int, error)
	// Close lets go of the command and unblocks every other method. It kills nothing.
	Close() error
}
