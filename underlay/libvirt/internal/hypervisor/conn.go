// Package hypervisor connects to libvirtd, here or over SSH, and asks what its machine has to spare.
package hypervisor

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/probe"
)

const connectTimeout = time.Minute

// sockets are those of the single daemon and of the modular ones.
var sockets = []string{"/var/run/libvirt/libvirt-sock", "/var/run/libvirt/virtqemud-sock"}

// Conn is a connection to libvirtd. Its calls know no context, so it ends with the one that opened it.
type Conn struct {
	*libvirt.Libvirt
	URI URI
	// shell is the way to a remote machine, and nil for this one.
	shell   underlay.Transport
	wire    net.Conn
	stop    func() bool
	greeted bool
}

type dialed struct{ net.Conn }

func (d dialed) Dial() (net.Conn, error) { return d.Conn, nil }

// Open connects. shell leads to uri.Login, and stays the caller's.
func Open(ctx context.Context, uri URI, shell underlay.Transport) (*Conn, error) {
	c := &Conn{URI: uri, shell: shell}
	opening, cancel := context.WithTimeoutCause(ctx, connectTimeout, fmt.Errorf("no answer in %s", connectTimeout))
	defer cancel()
	complaint := tail.New(512)
	var err error
	if shell == nil {
		c.wire, err = dialLocal(opening, uri.socket)
	} else {
		c.wire, err = dialRemote(opening, shell, uri.socket, complaint)
	}
	if err != nil {
		return nil, fmt.Errorf("no libvirtd at %s: %w", uri, err)
	}
	c.stop = context.AfterFunc(ctx, func() { _ = c.wire.Close() })
	c.Libvirt = libvirt.NewWithDialer(dialed{newEndsOnce(c.wire)})
	if _, err := wait.For(opening, func() (any, error) { return nil, c.ConnectToURI(libvirt.QEMUSystem) }, nil); err != nil {
		c.Close()
		if said := strings.Join(strings.Fields(complaint.String()), " "); said != "" {
			err = errors.New(said)
		}
		return nil, fmt.Errorf("no libvirtd at %s: %w", uri, err)
	}
	c.greeted = true
	return c, nil
}

// Another returns a further connection to the same daemon.
func (c *Conn) Another(ctx context.Context) (*Conn, error) { return Open(ctx, c.URI, c.shell) }

// Close fails every call that is under way.
func (c *Conn) Close() {
	if c.stop() && c.greeted {
		// Without a farewell libvirtd logs an error.
		brief, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = wait.For(brief, func() (any, error) { return nil, c.Disconnect() }, nil)
	}
	_ = c.wire.Close()
}

func dialLocal(ctx context.Context, socket string) (net.Conn, error) {
	if socket == "" {
		socket = sockets[max(0, slices.IndexFunc(sockets, func(path string) bool { _, err := os.Stat(path); return err == nil }))]
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w; is this user in the group libvirt?", err)
	} else if err != nil {
		return nil, fmt.Errorf("%w; is it installed and running?", err)
	}
	return conn, nil
}

// relay joins its input and output to libvirt's socket, with whichever tool the machine has.
//
//go:embed relay.sh
var relay string

func dialRemote(ctx context.Context, shell underlay.Transport, socket string, complaint io.Writer) (net.Conn, error) {
	process, err := probe.Start(ctx, shell, sh.Join("set", "--", socket, sockets[0])+"\n"+relay, complaint)
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, process)
		_ = far.Close()
	}()
	go func() {
		_, _ = io.Copy(process, far)
		_ = process.Close()
	}()
	return near, nil
}

// Is reports whether err is libvirt's, with one of these codes.
func Is(err error, codes ...libvirt.ErrorNumber) bool {
	failure, ok := errors.AsType[libvirt.Error](err)
	return ok && slices.Contains(codes, libvirt.ErrorNumber(failure.Code))
}
