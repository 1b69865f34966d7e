package contrail

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/contrail"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const introspectTimeout = 10 * time.Second

// probe is a daemon to ask. One that is not expected is left out where it does not listen.
type probe struct {
	contrail.Daemon
	expected bool
}

func (c *check) probes() ([]probe, error) {
	var probes []probe
	if len(c.Introspect) == 1 && slices.Contains([]string{"true", "yes", "on", "all"}, strings.ToLower(c.Introspect[0])) {
		for _, daemon := range contrail.Daemons {
			probes = append(probes, probe{daemon, daemon.Matches(c.Require...)})
		}
		return probes, nil
	}
	for _, entry := range c.Introspect {
		daemon, err := parseDaemon(entry)
		if err != nil {
			return nil, err
		}
		probes = append(probes, probe{daemon, true})
	}
	return probes, nil
}

func parseDaemon(entry string) (contrail.Daemon, error) {
	name, portText, hasPort := strings.Cut(entry, ":")
	port, err := strconv.ParseUint(portText, 10, 16)
	if hasPort && (err != nil || port == 0 || name == "") {
		return contrail.Daemon{}, fmt.Errorf("expected NAME:PORT, found %q", entry)
	}
	var known []string
	for _, daemon := range contrail.Daemons {
		if !strings.ContainsAny(name, "*?[") && daemon.Matches(name) || entry == strconv.Itoa(daemon.Port) {
			if hasPort {
				daemon.Port = int(port)
			}
			return daemon, nil
		}
		known = append(known, daemon.Name)
	}
	if hasPort {
		return contrail.Daemon{Name: name, Port: int(port)}, nil
	}
	return contrail.Daemon{}, fmt.Errorf("expected NAME:PORT or one of %s, found %q", strings.Join(known, ", "), entry)
}

func (c *check) byIntrospect(ctx context.Context, env *steps.Env, rules contrail.Rules) error {
	probes, err := c.probes()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(probes, func(p probe) bool { return p.expected }) {
		env.Warn("only the daemons that answered were judged; name them in introspect or require")
	}
	return c.onHosts(ctx, env, rules, func(ctx context.Context, host *underlay.Host) ([]contrail.Report, error) {
		// A login may take longer than a daemon is given to answer.
		if err := host.Reach(ctx); err != nil {
			return nil, err
		}
		transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return dialDaemon(ctx, host, address)
		}}
		defer transport.CloseIdleConnections()
		scheme := "http"
		if c.TLS != nil {
			config, err := c.TLS.load(ctx, host, c.Sudo, env.Mask)
			if err != nil {
				return nil, err
			}
			scheme, transport.TLSClientConfig = "https", config
		}
		report := contrail.Report{Node: host.Name}
		for _, p := range probes {
			service, err := p.ask(ctx, transport, scheme)
			if underlay.IsUnreachable(err) {
				return nil, err
			}
			if p.expected || !refused(err) {
				report.Services = append(report.Services, service)
			}
		}
		if len(report.Services) == 0 {
			return nil, errors.New("no introspect port answers")
		}
		return []contrail.Report{report}, nil
	})
}

// refused is false where sshd forbids forwarding, which says nothing of the daemon.
func refused(err error) bool { return errors.Is(err, underlay.ErrDialRefused) && !wait.IsFinal(err) }

// dialDaemon tries loopback and then the host's own addresses, to which a daemon can be confined.
func dialDaemon(ctx context.Context, host *underlay.Host, loopback string) (net.Conn, error) {
	_, port, _ := net.SplitHostPort(loopback)
	var own []netip.Addr
	if address, err := netip.ParseAddr(host.Address); err == nil {
		own = append(own, address)
	}
	for _, link := range host.Interfaces {
		if link.Address.IsValid() && !slices.Contains(own, link.Address) {
			own = append(own, link.Address)
		}
	}
	conn, err := host.Dial(ctx, loopback)
	for _, address := range own {
		if refused(err) && !address.IsLoopback() && !host.DriverTraits().Local {
			conn, err = host.Dial(ctx, net.JoinHostPort(address.String(), port))
		}
	}
	return conn, err
}

// ask gives the state that contrail-status would, and the error that led to it.
func (p probe) ask(ctx context.Context, transport http.RoundTripper, scheme string) (contrail.Service, error) {
	ctx, cancel := context.WithTimeout(ctx, introspectTimeout)
	defer cancel()
	page, err := fetch(ctx, transport, fmt.Sprintf("%s://127.0.0.1:%d%s", scheme, p.Port, contrail.IntrospectPath))
	if err == nil {
		return p.Introspect(page), nil
	}
	service := contrail.Service{Section: p.Section, Name: p.Name}
	switch {
	case refused(err) && p.Elected():
		service.State = contrail.Backup
	case refused(err):
		service.State, service.Reason = contrail.Inactive, fmt.Sprintf("port %d refuses connections", p.Port)
	case wait.Ended(ctx):
		service.State, service.Reason = contrail.Timeout, fmt.Sprintf("port %d did not answer in time", p.Port)
	default:
		service.State, service.Reason = contrail.Unreadable, contrail.Excerpt(fmt.Sprintf("port %d: %v", p.Port, err))
	}
	return service, err
}

func fetch(ctx context.Context, transport http.RoundTripper, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("expected 200 OK, found %s", response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, contrail.MaxOutput))
}
