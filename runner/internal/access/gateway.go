package access

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/underlay"
)

const loopback = "127.0.0.1"

// A lease may be kept in a cluster, which is not asked for every task of a playbook.
const rivalCheck = 2 * time.Second

// gateway serves SSH and the Kubernetes API on loopback, each behind a key of its own.
type gateway struct {
	spec    Spec
	lab     *underlay.Lab
	secrets *mask.Set

	// open ends with close, and with it every connection.
	open    context.Context
	stop    context.CancelFunc
	serving sync.WaitGroup
	// unrivalled ends, with the reason, once another lab has taken one of the machines.
	unrivalled context.Context

	mu sync.Mutex
	// attach fills the lab's hosts. It is put off until one is needed, and is nil once it has worked.
	attach  func(context.Context) error
	noRival time.Time
}

func startGateway(spec Spec, lab *underlay.Lab, attach func(context.Context) error) (*gateway, error) {
	g := &gateway{spec: spec, lab: lab, attach: attach, secrets: &mask.Set{}}
	g.open, g.stop = context.WithCancel(context.Background())

	unrivalled, fence := context.WithCancelCause(context.Background())
	g.unrivalled = unrivalled
	g.serving.Go(func() { fence(g.lab.AwaitRival(g.open)) })

	for _, host := range slices.Concat(lab.State().Hosts, spec.Hosts) {
		for _, secret := range host.Secrets() {
			g.secrets.Add(secret)
		}
	}

	if err := g.start(); err != nil {
		g.close()

		return nil, err
	}

	return g, nil
}

func (g *gateway) start() error {
	if err := os.MkdirAll(g.spec.file(""), 0o700); err != nil {
		return err
	}

	if err := g.serveSSH(); err != nil {
		return err
	}

	if err := g.serveKubernetes(); err != nil {
		return err
	}

	return g.write(hostsFile, append(slices.Clip(g.spec.Outline), '\n'))
}

func (g *gateway) close() {
	g.stop()
	g.serving.Wait()
}

func (g *gateway) write(name string, content []byte) error {
	return os.WriteFile(g.spec.file(name), content, 0o600)
}

// listen takes a free port until the gateway closes.
func (g *gateway) listen() (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return nil, err
	}

	context.AfterFunc(g.open, func() { _ = listener.Close() })

	return listener, nil
}

// hosts returns the lab's hosts, unless another lab has taken its machines.
func (g *gateway) hosts(ctx context.Context) ([]*underlay.Host, error) {
	g.mu.Lock()
	defer g.mu.Unlock()

	if time.Since(g.noRival) > rivalCheck {
		if err := g.lab.Rival(ctx); err != nil {
			return nil, err
		}

		g.noRival = time.Now()
	}

	if g.attach != nil {
		if err := g.attach(ctx); err != nil {
			return nil, err
		}

		g.attach = nil
	}

	return g.lab.Hosts, nil
}

func (g *gateway) host(ctx context.Context, name string) (*underlay.Host, error) {
	hosts, err := g.hosts(ctx)
	if err != nil {
		return nil, err
	}

	at := slices.IndexFunc(hosts, func(host *underlay.Host) bool { return host.Name == name })
	if at < 0 {
		return nil, fmt.Errorf("the lab has no host %s", name)
	}

	return hosts[at], nil
}

// explain is an error as a tool shows it.
func (g *gateway) explain(err error) error {
	return errors.New("seatrial: " + g.secrets.String(err.Error()))
}
