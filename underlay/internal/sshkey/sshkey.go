// Package sshkey reads private keys in each format that ssh-keygen writes.
package sshkey

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"
)

// Parse returns a key's signer. For a locked key with no passphrase, the error is an [ssh.PassphraseMissingError].
func Parse(text []byte, passphrase string) (ssh.Signer, error) {
	block, _ := pem.Decode(text)
	if block != nil && block.Type == "ENCRYPTED PRIVATE KEY" {
		return unlockPKCS8(block.Bytes, passphrase)
	}

	signer, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && passphrase != "" {
		return ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
	}

	return signer, err
}

// Public returns a key's public half. OpenSSH's own format shows that without the passphrase.
func Public(text []byte, passphrase string) (ssh.PublicKey, error) {
	_, err := Parse(text, "")
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil {
		return locked.PublicKey, nil
	}

	signer, err := Parse(text, passphrase)
	if err != nil {
		return nil, err
	}

	return signer.PublicKey(), nil
}

func unlockPKCS8(der []byte, passphrase string) (signer ssh.Signer, err error) {
	if passphrase == "" {
		return nil, &ssh.PassphraseMissingError{}
	}

	// The library hands the file's lengths to crypto/cipher unchecked.
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("the key is damaged: %v", failure)
		}
	}()

	key, err := pkcs8.ParsePKCS8PrivateKey(der, []byte(passphrase))
	if err != nil && strings.Contains(err.Error(), "incorrect password") {
		return nil, x509.IncorrectPasswordError
	} else if err != nil {
		return nil, err
	}

	return ssh.NewSignerFromKey(key)
}
