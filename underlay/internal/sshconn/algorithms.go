package sshconn

import "golang.org/x/crypto/ssh"

// DefaultKeyExchanges returns what is offered where a config names none. The library's
// own default lacks the large groups, which are all that some hardened servers take.
func DefaultKeyExchanges() []string {
	return append(ssh.SupportedAlgorithms().KeyExchanges, ssh.InsecureKeyExchangeDH14SHA1)
}
