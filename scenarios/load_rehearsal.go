package scenarios

import (
	"cmp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/anyof"
)

// rehearse replaces the hosts' driver. If that changes anything, it cuts every way to something real.
func (l *loader) rehearse(u *Underlay) {
	traits := l.rehearsedAs()
	replacesDriver := slices.ContainsFunc(u.Hosts, func(host Host) bool { return host.Driver != l.Driver })
	leavesSite := traits.Virtual && slices.ContainsFunc(u.Networks, Network.Exists)

	u.Rehearsal = replacesDriver || leavesSite
	if !u.Rehearsal {
		return
	}

	for i := range u.Hosts {
		host := &u.Hosts[i]
		if host.Driver != l.Driver || host.isVM() {
			l.rehearseHost(host)
			u.Wishes = slices.DeleteFunc(u.Wishes, func(wish anyof.Wish) bool { return wish.Host == host.Name })
		}
	}

	if traits.Wired {
		for i := range u.Networks {
			u.Networks[i].rehearse()
		}
	}
}

// rehearseHost drops all that could lead to something real.
func (l *loader) rehearseHost(host *Host) {
	login := host.SSH
	wasVM := host.isVM()

	l.assignDriver(host, l.Driver)
	host.Metal = Metal{}
	host.Machine = ""
	host.Protected = false
	host.SSH = SSH{User: login.User, ConnectTimeout: login.ConnectTimeout, ReconnectTimeout: login.ReconnectTimeout, Keepalive: login.Keepalive}

	loginOpensImage := host.isVM() && (wasVM || host.CloudInit.Off())
	if loginOpensImage {
		host.SSH.Key = login.Key
		host.SSH.Passphrase = login.Passphrase
		host.SSH.Password = login.Password
		host.SSH.Port = login.Port
	}

	if !strings.Contains(host.Libvirt.URI, ":///") {
		host.Libvirt.URI = "" // it names another machine
	}

	if host.DriverTraits().Local {
		host.Address = ""
		host.Interfaces = nil
	}
}

func (n *Network) rehearse() {
	if n.Exists() {
		// The site's DHCP and name servers stay behind with its wire.
		n.DHCP = nil
		n.DNS = nil
	}

	n.Mode = cmp.Or(n.Rehearsal, ModeIsolated)
	n.Bridge = ""
	n.Device = ""
}
