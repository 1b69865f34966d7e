package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/seatrial/seatrial/internal/wait"
)

// strictJudge holds one host against the user's known_hosts.
type strictJudge struct {
	route *route
	lines knownLines
	// portless holds the keys that are filed without the host's port. They count only if own is empty.
	own, portless, authorities []knownhosts.KnownKey
}

func (t *trustedHosts) configureStrict(config *ssh.ClientConfig, r *route) error {
	lines, err := t.load(r.KnownHostsFiles)
	if err != nil {
		return err
	}

	name := knownhosts.Normalize(keyName(r))
	judge := strictJudge{
		route:       r,
		lines:       lines,
		own:         lines.keysOf(name, ""),
		authorities: slices.Concat(lines.keysOf(name, authorityMarker), lines.keysOf(bareName(r), authorityMarker)),
	}
	if len(judge.own) == 0 {
		judge.portless = lines.keysOf(bareName(r), "")
	}

	config.HostKeyAlgorithms = hostKeyAlgorithms(r, judge.known(), len(judge.authorities) > 0)
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if err := judge.check(key); err != nil {
			return wait.Final(err)
		}

		return nil
	}

	return nil
}

func bareName(r *route) string { return cmp.Or(r.HostKeyAlias, r.HostName) }

func (j strictJudge) known() []knownhosts.KnownKey { return slices.Concat(j.own, j.portless) }

func (j strictJudge) check(key ssh.PublicKey) error {
	r := j.route
	shown := []ssh.PublicKey{key}

	certificate, certified := key.(*ssh.Certificate)
	if certified {
		key = certificate.Key
		shown = append(shown, key, certificate.SignatureKey)
	}

	if line, revoked := j.lines.revocation(shown); revoked {
		return fmt.Errorf("the host key of %s is revoked at %s:%d", r.address(), line.Filename, line.Line)
	}

	switch {
	case holds(j.known(), key):
		return nil // as in OpenSSH, a key that is known by itself needs no good certificate
	case certified:
		if err := j.checkCertificate(certificate); err != nil {
			return fmt.Errorf("the host certificate of %s is not valid: %w", r.address(), err)
		}

		return nil
	case len(j.own) > 0:
		return changedKey(r, j.own, key)
	default:
		return fmt.Errorf("host_key is strict, and %s is not in your known_hosts (%s): check its key, %s, and add it",
			knownhosts.Normalize(keyName(r)), strings.Join(r.KnownHostsFiles, ", "), fingerprint(key))
	}
}

func (j strictJudge) checkCertificate(certificate *ssh.Certificate) error {
	if certificate.CertType != ssh.HostCert {
		return errors.New("it is a user's")
	}
	if !holds(j.authorities, certificate.SignatureKey) {
		return fmt.Errorf("its authority, %s, is not in your known_hosts", fingerprint(certificate.SignatureKey))
	}

	return new(ssh.CertChecker).CheckCert(bareName(j.route), certificate)
}

// load reads each set of files once.
func (t *trustedHosts) load(paths []string) (knownLines, error) {
	t.mu.Lock()
	defer t.mu.Unlock()

	id := strings.Join(paths, "\x00")
	if lines, ok := t.users[id]; ok {
		return lines, nil
	}

	lines, err := readKnownHosts(paths)
	if err != nil {
		return nil, err
	}

	if t.users == nil {
		t.users = map[string]knownLines{}
	}
	t.users[id] = lines

	return lines, nil
}
