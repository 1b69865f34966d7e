package scenarios

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"strconv"
	"strings"
)

// Endpoint is where a BMC listens.
type Endpoint struct {
	// Protocol is "ipmi" or "redfish".
	Protocol, Host string
	Port           int
	// Plain is set for Redfish without TLS.
	Plain bool
	// System is a Redfish system's path or id, or empty.
	System string
}

var bmcPorts = map[string]int{"ipmi": 623, "redfish": 443, "redfish+https": 443, "redfish+http": 80}

// Endpoint reads the BMC's URL.
func (b BMC) Endpoint() (Endpoint, error) {
	parsed, err := url.Parse(b.URL)
	if strings.Contains(b.URL, "@") {
		return Endpoint{}, errors.New("bmc.url: give the login as bmc.user and bmc.password, which are masked")
	}
	malformed := fmt.Errorf("bmc.url: expected ipmi://HOST[:PORT] or redfish://HOST[:PORT], found %.100q", b.URL)
	if err != nil || bmcPorts[parsed.Scheme] == 0 || parsed.Hostname() == "" || parsed.RawQuery != "" {
		return Endpoint{}, malformed
	}
	protocol, transport, _ := strings.Cut(parsed.Scheme, "+")
	at := Endpoint{Protocol: protocol, Host: strings.ToLower(parsed.Hostname()), Plain: transport == "http", System: strings.TrimRight(parsed.Path, "/")}
	if at.System == "/redfish/v1" || at.System == "/redfish/v1/Systems" {
		at.System = ""
	}
	at.System = cmp.Or(b.System, at.System)
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), strconv.Itoa(bmcPorts[parsed.Scheme])), 10, 16)
	if at.Port = int(port); err != nil || port == 0 || protocol == "ipmi" && at.System != "" {
		return Endpoint{}, malformed
	}
	return at, nil
}

// Origin returns the URL of a Redfish service's server.
func (e Endpoint) Origin() string {
	return map[bool]string{false: "https://", true: "http://"}[e.Plain] + net.JoinHostPort(e.Host, strconv.Itoa(e.Port))
}

// Machine names the machine behind the BMC, alike for both protocols where they use their usual ports.
func (e Endpoint) Machine() string {
	name := e.Host
	if e.Port != bmcPorts[e.Protocol] && (!e.Plain || e.Port != bmcPorts["redfish+http"]) {
		name = net.JoinHostPort(name, strconv.Itoa(e.Port))
	}
	if e.System != "" {
		name += "/" + path.Base(e.System)
	}
	return name
}

func (e Endpoint) String() string { return e.Protocol + "://" + e.Machine() }

// Pinned returns the digest in Fingerprint.
func (t TLS) Pinned() ([]byte, error) {
	digest, err := hex.DecodeString(strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(t.Fingerprint), "sha256:"), ":", ""))
	if err != nil || len(digest) != sha256.Size {
		return nil, fmt.Errorf("fingerprint: expected a SHA-256 of 64 hex digits, found %.100q", t.Fingerprint)
	}
	return digest, nil
}
