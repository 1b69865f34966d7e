package ssh

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/seatrial/seatrial/underlay/internal/sshkey"
)

// keyFile names a private key.
type keyFile struct{ path, passphrase string }

// keyring parses each key once: a passphrase is made to be slow, and hosts share keys.
type keyring struct {
	mu     sync.Mutex
	parsed map[[2]string]ssh.Signer
}

// signers returns a key with its certificates, those first. Where the file is
// locked or holds only the public half, the agent's copy signs.
func (k *keyring) signers(file keyFile, certificates []string, agent *agentKeys) ([]ssh.Signer, error) {
	text, err := os.ReadFile(file.path)
	if err != nil {
		return nil, err
	}
	signer, err := k.parse(text, file.passphrase)
	if err != nil {
		public := publicHalf(file.path, text, err)
		if public == nil {
			return nil, explainKey(file.path, err)
		}
		held := agent.holding(public)
		if len(held) == 0 {
			return nil, explainKey(file.path, err)
		}
		return slices.Concat(certified(held[len(held)-1], file.certificates(certificates)), held), nil
	}
	return append(certified(signer, file.certificates(certificates)), signer), nil
}

func (f keyFile) certificates(others []string) []string {
	return append([]string{strings.TrimSuffix(f.path, ".pub") + "-cert.pub"}, others...)
}

func (k *keyring) parse(text []byte, passphrase string) (ssh.Signer, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	id := [2]string{string(text), passphrase}
	if signer, ok := k.parsed[id]; ok {
		return signer, nil
	}
	signer, err := sshkey.Parse(text, passphrase)
	if err != nil {
		return nil, err
	}
	if k.parsed == nil {
		k.parsed = map[[2]string]ssh.Signer{}
	}
	k.parsed[id] = signer
	return signer, nil
}

func publicHalf(path string, text []byte, parseErr error) ssh.PublicKey {
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](parseErr); ok && locked.PublicKey != nil {
		return locked.PublicKey
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil {
		return public
	}
	return readPublicKey(path + ".pub")
}

func readPublicKey(path string) ssh.PublicKey {
	text, _ := os.ReadFile(path)
	public, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return public
}

func explainKey(path string, err error) error {
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return fmt.Errorf("the key %s is locked: set ssh.passphrase, or add the key to the SSH agent", path)
	}
	return fmt.Errorf("cannot use %s as a private key: %s", path, strings.TrimPrefix(err.Error(), "ssh: "))
}

// certified reads certificates anew for each login, since short-lived ones are renewed during a run.
func certified(signer ssh.Signer, paths []string) []ssh.Signer {
	var signers []ssh.Signer
	for _, path := range paths {
		if certificate, ok := readPublicKey(path).(*ssh.Certificate); ok {
			if withCertificate, err := ssh.NewCertSigner(certificate, signer); err == nil {
				signers = append(signers, withCertificate)
			}
		}
	}
	return signers
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
