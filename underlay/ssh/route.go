package ssh

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/ssh/internal/sshconfig"
)

const longestChain = 16

// route is all that is needed to log in to one host, from the underlay and ssh_config together.
type route struct {
	sshconfig.Host
	name string
	// via is the last jump host before this one.
	via *route

	key keyFile
	// spareKey is the key of the host behind a jump host that has none of its own.
	spareKey keyFile
	password string
	// labKnownHosts is where new host keys go. It is not used with StrictHostKeys.
	labKnownHosts      string
	timeout, keepalive time.Duration
}

func (r *route) address() string { return net.JoinHostPort(r.HostName, strconv.Itoa(r.Port)) }

// id is equal for routes that can share a connection.
func (r *route) id() string {
	if r == nil {
		return ""
	}
	own := *r
	own.via = nil
	return fmt.Sprintf("%#v\n%s", own, r.via.id())
}

// router works out routes within one site.
type router struct {
	configs *sshconfig.Reader
	site    underlay.Site
	// trail names the hosts whose jumps are being followed.
	trail []string
}

// hop is a host on the way, before ssh_config has had its say.
type hop struct {
	scenarios.Host
	spareKey keyFile
}

func (rt *router) to(ctx context.Context, host scenarios.Host) (*route, error) {
	return rt.follow(ctx, hop{Host: host})
}

// follow returns the route to a host with its own jumps. As in OpenSSH, only
// the nearest jump host may have jumps of its own.
func (rt *router) follow(ctx context.Context, target hop) (*route, error) {
	if rt.trail = append(rt.trail, target.Name); len(rt.trail) > longestChain {
		return nil, fmt.Errorf("the jump hosts form a loop: %s, …", strings.Join(rt.trail[:5], ", "))
	}
	r, err := rt.lookup(ctx, target)
	if err != nil {
		return nil, err
	}
	jumps := target.SSH.Jump
	if len(jumps) > 0 {
		r.ProxyCommand = ""
	} else {
		for _, spec := range r.ProxyJump {
			jumps = append(jumps, scenarios.Jump{Host: spec})
		}
	}
	for _, jump := range jumps {
		if jump.Host == "none" {
			break
		}
		next, err := rt.hopFor(jump, target)
		if err != nil {
			return nil, err
		}
		via, err := rt.lookup(ctx, next)
		if err != nil {
			return nil, err
		}
		// A jump that is set for all hosts also reaches the jump host itself.
		if alias(next.Host) == alias(target.Host) && via.address() == r.address() {
			break
		}
		if r.via != nil {
			via.via, via.ProxyCommand = r.via, ""
		} else if via, err = rt.follow(ctx, next); err != nil {
			return nil, err
		}
		r.via = via
	}
	return r, nil
}

func (rt *router) lookup(ctx context.Context, target hop) (*route, error) {
	given := target.SSH
	found, err := rt.configs.Lookup(ctx, sshconfig.Query{File: given.Config, User: given.User, Port: given.Port, Host: alias(target.Host)})
	if err != nil {
		return nil, fmt.Errorf("ssh_config: %w", err)
	}
	if given.HostKey != "" {
		found.StrictHostKeys = given.HostKey == "strict"
	}
	r := &route{
		Host: found, name: target.Name,
		key: keyFile{given.Key, given.Passphrase}, password: given.Password,
		labKnownHosts: rt.knownHostsOf(target.Host), timeout: given.ConnectTimeout, keepalive: given.Keepalive,
	}
	if given.Key == "" {
		r.spareKey = target.spareKey
	}
	return r, nil
}

// knownHostsOf remembers a rack's machine for one lab only, since others install it between two.
func (rt *router) knownHostsOf(host scenarios.Host) string {
	if host.Machine == "" || rt.site.Lab == "" {
		return rt.site.KnownHosts
	}

	return filepath.Join(rt.site.Dir, "known_hosts")
}

// hopFor makes a host of a jump. A password is never passed on: it belongs to one host.
func (rt *router) hopFor(jump scenarios.Jump, behind hop) (hop, error) {
	user, name, port, err := splitJump(jump.Host)
	if err != nil {
		return hop{}, err
	}
	from := behind.SSH
	next := hop{spareKey: behind.spareKey, Host: scenarios.Host{Name: name, SSH: scenarios.SSH{
		Config: from.Config, HostKey: from.HostKey, ConnectTimeout: from.ConnectTimeout, Keepalive: from.Keepalive,
	}}}
	if from.Key != "" {
		next.spareKey = keyFile{from.Key, from.Passphrase}
	}
	if i := slices.IndexFunc(rt.site.Hosts, func(host scenarios.Host) bool { return host.Name == name }); i >= 0 {
		next.Host = rt.site.Hosts[i]
	}
	own := &next.SSH
	own.User, own.Port = cmp.Or(jump.User, user, own.User), cmp.Or(jump.Port, port, own.Port)
	own.Key, own.Passphrase = cmp.Or(jump.Key, own.Key), cmp.Or(jump.Passphrase, own.Passphrase)
	own.Password = cmp.Or(jump.Password, own.Password)
	return next, nil
}

// splitJump reads [ssh://][user@]host[:port], where an IPv6 address with a port is in brackets.
func splitJump(spec string) (user, host string, port int, err error) {
	host = strings.TrimPrefix(spec, "ssh://")
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		user, host = host[:at], host[at+1:]
	}
	if name, digits, splitErr := net.SplitHostPort(host); splitErr == nil {
		var number uint64
		number, err = strconv.ParseUint(digits, 10, 16)
		host, port = name, int(number)
	}
	if host = strings.Trim(host, "[]"); err != nil || host == "" {
		return "", "", 0, fmt.Errorf("expected a jump host as [user@]host[:port], found %q", spec)
	}
	return user, host, port, nil
}
