package sshconfig

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// Host is how to reach a host, with tokens expanded and OpenSSH's defaults filled in.
type Host struct {
	HostName, User string
	Port           int
	// ProxyJump holds the jump hosts, nearest first. At most one of it and ProxyCommand is set.
	ProxyJump    []string
	ProxyCommand string

	// IdentityFiles is empty where the configuration names none; see [DefaultIdentityFiles].
	IdentityFiles, CertificateFiles []string
	IdentitiesOnly                  bool
	// Agent is the agent's socket, or empty for none.
	Agent string

	KnownHostsFiles []string
	HostKeyAlias    string
	StrictHostKeys  bool

	KeyExchanges, Ciphers, MACs            Algorithms
	HostKeyAlgorithms, PublicKeyAlgorithms Algorithms
}

// DefaultIdentityFiles returns the keys that ssh tries where none is named.
func DefaultIdentityFiles() []string {
	return []string{expandHome("~/.ssh/id_ed25519"), expandHome("~/.ssh/id_ecdsa"), expandHome("~/.ssh/id_rsa")}
}

func (l *lookup) hostName() string {
	if l.final {
		return l.finalHost
	}
	return strings.NewReplacer("%%", "%", "%h", l.Host).Replace(cmp.Or(l.value("hostname"), "%h"))
}

func lowerName(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name // an IPv6 zone keeps its case
	}
	return strings.ToLower(name)
}

func (l *lookup) user() string { return cmp.Or(l.User, l.value("user"), localUser()) }

func (l *lookup) port() string {
	if l.Port != 0 {
		return strconv.Itoa(l.Port)
	}
	return cmp.Or(l.value("port"), "22")
}

func (l *lookup) host() (Host, error) {
	var failures []error
	// expanded returns a keyword's values, less "none".
	expanded := func(keyword string, expand func(string) (string, error), defaults ...string) (values []string) {
		lines := l.found[keyword]
		if lines == nil {
			lines = []line{{args: defaults}}
		}
		for _, found := range lines {
			args := found.args
			if found.keyword == "proxycommand" {
				args = []string{found.rest}
			}
			for _, arg := range args {
				if value, err := expand(arg); err != nil {
					failures = append(failures, fmt.Errorf("%s: %w", found.source, err))
				} else if !strings.EqualFold(value, "none") {
					values = append(values, value)
				}
			}
		}
		return values
	}
	h := Host{
		HostName: l.hostName(), User: l.user(),
		ProxyCommand:     cmp.Or(expanded("proxycommand", l.expandCommand)...),
		IdentityFiles:    expanded("identityfile", l.expandPath),
		CertificateFiles: expanded("certificatefile", l.expandPath),
		IdentitiesOnly:   l.isYes("identitiesonly"),
		Agent:            cmp.Or(expanded("identityagent", l.expandAgent, "SSH_AUTH_SOCK")...),
		KnownHostsFiles: append(expanded("userknownhostsfile", l.expandPath, "~/.ssh/known_hosts", "~/.ssh/known_hosts2"),
			expanded("globalknownhostsfile", l.expandPath, systemDir+"/ssh_known_hosts", systemDir+"/ssh_known_hosts2")...),
		HostKeyAlias:   strings.ToLower(l.value("hostkeyalias")),
		StrictHostKeys: l.isYes("stricthostkeychecking"),

		KeyExchanges:        Algorithms(l.value("kexalgorithms")),
		Ciphers:             Algorithms(l.value("ciphers")),
		MACs:                Algorithms(l.value("macs")),
		HostKeyAlgorithms:   Algorithms(l.value("hostkeyalgorithms")),
		PublicKeyAlgorithms: Algorithms(l.value("pubkeyacceptedalgorithms")),
	}
	if jumps := expanded("proxyjump", l.expandPath); jumps != nil {
		h.ProxyJump = strings.Split(jumps[0], ",")
	}
	port, err := strconv.ParseUint(l.port(), 10, 16)
	if h.Port = int(port); err != nil || port == 0 {
		failures = append(failures, fmt.Errorf("%s: expected a port from 1 to 65535, found %q", l.source("port"), l.port()))
	}
	// Going to the bare name could be going to another host than ssh would.
	if domains := l.value("canonicaldomains"); l.canonicalizes() && domains != "" && domains != "none" && !strings.ContainsAny(h.HostName, ".:") {
		failures = append(failures, fmt.Errorf("%s: CanonicalDomains is not supported; give %s its full name as its address", l.source("canonicaldomains"), l.Host))
	}
	return h, errors.Join(failures...)
}

func (l *lookup) source(keyword string) string {
	if lines := l.found[keyword]; lines != nil {
		return lines[0].source
	}
	return l.Host
}

func (l *lookup) expandAgent(value string) (string, error) {
	if value == "SSH_AUTH_SOCK" || strings.HasPrefix(value, "$") && !strings.HasPrefix(value, "${") {
		return os.Getenv(strings.TrimPrefix(value, "$")), nil
	}
	return l.expandPath(value)
}
