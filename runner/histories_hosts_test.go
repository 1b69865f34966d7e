package runner_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"sync"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/local"
)

var errNoAnswer = wait.Final(errors.New("no answer"))

// mortal is the local driver with hosts that can die or be powered off. Their commands are real.
type mortal struct {
	underlay.Driver
	underlay.Creator

	mu        sync.Mutex
	dead, off map[string]bool
	// cut is set while the runner counts as crashed, so that what is left of it reaches no host.
	cut   bool
	links map[string][]underlay.Process
	// spools holds the names of all that were made, since a host that is dead at the end keeps its own.
	spools sync.Map
	// sender is the number of the runner's process.
	sender int
}

func newMortal() *mortal {
	return &mortal{
		Driver: local.New(), Creator: local.New().(underlay.Creator),
		dead: map[string]bool{}, off: map[string]bool{}, links: map[string][]underlay.Process{},
	}
}

func (m *mortal) Connect(site underlay.Site, host scenarios.Host) (underlay.Transport, error) {
	transport, err := m.Driver.Connect(site, host)

	return mortalLink{Transport: transport, hosts: m, host: host.Name}, err
}

func (m *mortal) Power(_ context.Context, _ underlay.Site, host scenarios.Host, on bool) (err error) {
	m.change(func() {
		if m.cut {
			err = errNoAnswer
		} else {
			m.off[host.Name] = !on
		}
	})

	return err
}

func (m *mortal) setDead(host string, dead bool) { m.change(func() { m.dead[host] = dead }) }
func (m *mortal) setCut(cut bool)                { m.change(func() { m.cut = cut }) }

// change drops the links to the hosts that no longer answer.
func (m *mortal) change(apply func()) {
	m.mu.Lock()
	defer m.mu.Unlock()

	apply()

	for host, links := range m.links {
		if m.answers(host) {
			continue
		}

		for _, link := range links {
			_ = link.Close()
		}

		delete(m.links, host)
	}
}

func (m *mortal) answers(host string) bool { return !m.cut && !m.dead[host] && !m.off[host] }

type mortalLink struct {
	underlay.Transport
	hosts *mortal
	host  string
}

func (l mortalLink) Start(ctx context.Context, request underlay.Request) (underlay.Process, error) {
	l.hosts.mu.Lock()
	defer l.hosts.mu.Unlock()

	if !l.hosts.answers(l.host) {
		return nil, errNoAnswer
	}

	process, err := l.Transport.Start(ctx, request)
	if err != nil {
		return nil, err
	}

	l.hosts.links[l.host] = append(l.hosts.links[l.host], process)

	return signingLink{process, l.hosts, l.hosts.sender}, nil
}

// unsigned stands in each command, and gets the sender's number on its way to the host.
const unsigned = "sender=X"

var spoolRequest = regexp.MustCompile(`st_make (\.seatrial-[\w-]+)`)

// signingLink lets a command say which process sent it, since one may still run after that has crashed.
type signingLink struct {
	underlay.Process
	hosts  *mortal
	sender int
}

func (l signingLink) Write(p []byte) (int, error) {
	if spool := spoolRequest.FindSubmatch(p); spool != nil {
		l.hosts.spools.Store(string(spool[1]), true)
	}

	return l.Process.Write(bytes.ReplaceAll(p, []byte(unsigned), fmt.Append(nil, "sender=", l.sender)))
}

func (mortalLink) Dial(context.Context, string) (net.Conn, error) { return nil, errNoAnswer }
