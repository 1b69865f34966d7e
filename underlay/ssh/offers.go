package ssh

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/seatrial/seatrial/underlay/ssh/internal/sshconfig"
)

// offer is one proof of who we are.
type offer struct {
	// id is the same from one login to the next, and label is for people.
	id, label string
	method    string
	auth      ssh.AuthMethod
}

// offers is what a login can try, in order.
type offers struct {
	list []offer
	// unusable says why something that the user may have counted on is not in the list.
	unusable []string
	accepted sshconfig.Algorithms
}

// gather puts what the underlay gives first. A key that it gives is the only one offered.
func gather(r *route, keys *keyring, agent *agentKeys) (*offers, error) {
	o := &offers{accepted: r.PublicKeyAlgorithms}
	if r.key.path != "" {
		signers, err := keys.signers(r.key, r.CertificateFiles, agent)
		if err != nil {
			return nil, errors.Join(err, agent.err)
		}
		o.addKeys(r.key.path, signers)
		o.addPassword(r.password)
		return o, nil
	}
	o.addPassword(r.password)
	addFile := func(file keyFile, optional bool) {
		signers, err := keys.signers(file, r.CertificateFiles, agent)
		if err != nil && (!optional || !errors.Is(err, fs.ErrNotExist)) {
			o.unusable = append(o.unusable, err.Error())
		}
		o.addKeys(file.path, signers)
	}
	for _, path := range r.IdentityFiles {
		addFile(keyFile{path, r.key.passphrase}, false)
	}
	if r.spareKey.path != "" {
		addFile(r.spareKey, false)
	}
	if !r.IdentitiesOnly {
		for _, signer := range agent.all() {
			o.addKeys("the agent's keys", append(certified(signer, r.CertificateFiles), signer))
		}
	}
	if len(r.IdentityFiles) == 0 {
		for _, path := range sshconfig.DefaultIdentityFiles() {
			addFile(keyFile{path, r.key.passphrase}, true)
		}
	}
	if agent.err != nil {
		o.unusable = append(o.unusable, agent.err.Error())
	}
	return o, nil
}

func (o *offers) addKeys(label string, signers []ssh.Signer) {
	for _, signer := range signers {
		kind := signer.PublicKey().Type()
		signer = restrict(signer, o.accepted)
		if signer == nil {
			o.unusable = append(o.unusable, "PubkeyAcceptedAlgorithms rules out "+kind+" for "+label)
			continue
		}

		id := string(signer.PublicKey().Marshal())
		if !slices.ContainsFunc(o.list, func(old offer) bool { return old.id == id }) {
			o.list = append(o.list, offer{id: id, label: label, method: "publickey", auth: ssh.PublicKeys(signer)})
		}
	}
}

func (o *offers) addPassword(password string) {
	if password == "" {
		return
	}
	o.list = append(o.list,
		offer{id: "password", label: "the password", method: "password", auth: ssh.Password(password)},
		offer{id: "interactive", label: "the password", method: "keyboard-interactive", auth: ssh.KeyboardInteractive(answerWith(password))})
}

// answerWith gives the password to one hidden prompt. A second prompt wants a
// one-time code or a new password, and must not get this one.
func answerWith(password string) ssh.KeyboardInteractiveChallenge {
	answered := false
	return func(_, _ string, questions []string, echoed []bool) ([]string, error) {
		answers := make([]string, len(questions))
		for i := range questions {
			if !answered && !echoed[i] {
				answers[i], answered = password, true
			}
		}
		return answers, nil
	}
}

// describe says what was tried, and what else the user should know.
func (o *offers) describe(tried map[string]bool, allowed []string) string {
	var labels []string
	for _, next := range o.list {
		if tried[next.id] && !slices.Contains(labels, next.label) {
			labels = append(labels, next.label)
		}
	}
	text := "tried " + strings.Join(labels, ", ")
	if labels == nil {
		text = "there is nothing to offer it: set ssh.key or ssh.password, or add a key to the SSH agent"
	}
	return strings.Join(append([]string{text, "it takes " + strings.Join(allowed, ", ")}, o.unusable...), "; ")
}
