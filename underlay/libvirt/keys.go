package libvirt

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/seatrial/seatrial/internal/atomicfile"
	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/underlay/internal/seed"
	"github.com/seatrial/seatrial/underlay/internal/sshkey"
)

const labKeyFile = "id_ed25519"

// newKey returns the two halves of a key as OpenSSH stores them. kind is ed25519 or ecdsa.
func newKey(kind string) (private, public string, err error) {
	var key crypto.Signer
	if kind == "ecdsa" {
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	} else {
		_, key, err = ed25519.GenerateKey(rand.Reader)
	}
	if err != nil {
		return "", "", err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return "", "", err
	}
	half, err := ssh.NewPublicKey(key.Public())
	if err != nil {
		return "", "", err
	}
	return string(pem.EncodeToMemory(block)), keyLine(half), nil
}

func keyLine(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// makeSeeds makes the lab's key, and the seed and host keys of each guest that has cloud-init.
func (l *lab) makeSeeds(found *problems) map[*vm]seed.Files {
	private, public, err := newKey("ed25519")
	if err == nil {
		err = atomicfile.Write(l.file(labKeyFile), []byte(private), 0o600)
	}
	found.add(err)
	seeds := map[*vm]seed.Files{}
	for _, v := range l.vms {
		if !v.CloudInit.Off() {
			seeds[v], err = v.makeSeed(public)
			found.add(v.blame(err))
		}
	}
	return seeds
}

func (v *vm) makeSeed(labKey string) (seed.Files, error) {
	guest := seed.Guest{
		Host: v.Host, Networks: v.lab.site.Networks, Instance: v.lab.name(v.Name),
		AuthorizedKeys: []string{labKey}, HostKeys: map[string]string{},
	}
	// The lab's key is enough, so one that is meant for other hosts may be locked or absent.
	if own, _ := v.ownKey(); own != nil {
		guest.AuthorizedKeys = append(guest.AuthorizedKeys, keyLine(own.PublicKey()))
	}
	var pins []string
	for _, kind := range []string{"ed25519", "ecdsa"} { // old cloud-init knows no ed25519
		private, public, err := newKey(kind)
		if err != nil {
			return nil, err
		}
		guest.HostKeys[kind+"_private"], guest.HostKeys[kind+"_public"], pins = private, public, append(pins, public)
	}
	files, err := seed.New(guest)
	if err != nil || files.SetsHostKeys() {
		return files, err
	}
	return files, v.pin(pins...)
}

// ownKey returns the host's ssh.key, or nil if it names none.
func (v *vm) ownKey() (ssh.Signer, error) {
	if v.SSH.Key == "" {
		return nil, nil
	}
	text, err := os.ReadFile(v.SSH.Key)
	if err != nil {
		return nil, fmt.Errorf("ssh.key: %w", err)
	}
	signer, err := sshkey.Parse(text, v.SSH.Passphrase)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as a private key: %s", v.SSH.Key, strings.TrimPrefix(err.Error(), "ssh: "))
	}
	return signer, nil
}

func (v *vm) signers() ([]ssh.Signer, error) {
	var signers []ssh.Signer
	own, err := v.ownKey()
	if v.CloudInit.Off() && err != nil {
		return nil, err
	} else if own != nil {
		signers = append(signers, own)
	}
	text, err := os.ReadFile(v.lab.file(labKeyFile))
	if err != nil {
		return nil, err
	}
	labKey, err := ssh.ParsePrivateKey(text)
	return append(signers, labKey), err
}

func (v *vm) pinFile() string { return v.lab.file("hostkeys-" + filename.Safe(v.Name)) }

func (v *vm) pin(keys ...string) error {
	return atomicfile.Write(v.pinFile(), []byte(strings.Join(keys, "\n")), 0o600)
}

// pins returns the host keys that the VM may show. There are none until the first is learnt.
func (v *vm) pins() ([]string, error) {
	text, err := os.ReadFile(v.pinFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Split(string(text), "\n"), err
}
