package ssh

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/seatrial/seatrial/underlay/internal/sshconn"
	"github.com/seatrial/seatrial/underlay/ssh/internal/sshconfig"
)

const certificateSuffix = "-cert-v01@openssh.com"

var (
	plainAlgorithms = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
	}
	certificateAlgorithms = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	}
	// loginOnlyAlgorithms sign a login, and are no host's.
	loginOnlyAlgorithms = []string{
		ssh.KeyAlgoSKED25519, ssh.KeyAlgoSKECDSA256, ssh.CertAlgoSKED25519v01, ssh.CertAlgoSKECDSA256v01, ssh.CertAlgoRSAv01,
	}
	rsaSignatures = []string{ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSA}
)

// transportAlgorithms offers a weak key exchange, cipher or MAC only where ssh_config asks for it.
func transportAlgorithms(r *route) ssh.Config {
	var defaults ssh.Config
	defaults.SetDefaults()

	weak := ssh.InsecureAlgorithms()

	return ssh.Config{
		KeyExchanges: r.KeyExchanges.Choose(sshconn.DefaultKeyExchanges(), append(weak.KeyExchanges, "curve25519-sha256@libssh.org")),
		Ciphers:      r.Ciphers.Choose(defaults.Ciphers, weak.Ciphers),
		MACs:         r.MACs.Choose(defaults.MACs, weak.MACs),
	}
}

// hostKeyAlgorithms asks first for the kinds of key that we have: another kind would look like a change.
func hostKeyAlgorithms(r *route, known []knownhosts.KnownKey, hasAuthority bool) []string {
	defaults := plainAlgorithms
	var others []string
	if hasAuthority {
		defaults = slices.Concat(certificateAlgorithms, plainAlgorithms)
		others = []string{ssh.CertAlgoRSAv01}
	}

	rank := func(algorithm string) int {
		if strings.HasSuffix(algorithm, certificateSuffix) {
			return 0
		}
		if slices.Contains(rsaSignatures, algorithm) {
			algorithm = ssh.KeyAlgoRSA
		}
		if slices.ContainsFunc(known, func(old knownhosts.KnownKey) bool { return old.Key.Type() == algorithm }) {
			return 1
		}

		return 2
	}

	chosen := r.HostKeyAlgorithms.Choose(defaults, others)

	return slices.SortedStableFunc(slices.Values(chosen), func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
}

// restrict holds a key to PubkeyAcceptedAlgorithms. It returns nil for one that may not be offered.
func restrict(signer ssh.Signer, setting sshconfig.Algorithms) ssh.Signer {
	all := slices.Concat(plainAlgorithms, certificateAlgorithms, loginOnlyAlgorithms)
	kind := signer.PublicKey().Type()
	if setting == "" || !slices.Contains(all, kind) {
		return signer
	}

	accepted := setting.Choose(all, nil)
	rsa, canChoose := signer.(ssh.AlgorithmSigner)
	suffix, isRSA := strings.CutPrefix(kind, ssh.KeyAlgoRSA)
	if !isRSA || !canChoose {
		if slices.Contains(accepted, kind) {
			return signer
		}

		return nil
	}

	signatures := slices.DeleteFunc(slices.Clone(rsaSignatures), func(name string) bool { return !slices.Contains(accepted, name+suffix) })
	restricted, err := ssh.NewSignerWithAlgorithms(rsa, signatures)
	if err != nil {
		return nil // none is left
	}

	return restricted
}

// adviseOnAlgorithms names the line of ssh_config that would give a common algorithm.
func adviseOnAlgorithms(failure *ssh.AlgorithmNegotiationError) string {
	strong := ssh.SupportedAlgorithms()
	weak := ssh.InsecureAlgorithms()

	var keyword string
	var implemented []string
	switch what := failure.What; {
	case what == "key exchange":
		keyword = "KexAlgorithms"
		implemented = slices.Concat(strong.KeyExchanges, weak.KeyExchanges)
	case what == "host key":
		keyword = "HostKeyAlgorithms"
		implemented = plainAlgorithms
	case strings.HasSuffix(what, "cipher"):
		keyword = "Ciphers"
		implemented = slices.Concat(strong.Ciphers, weak.Ciphers)
	case strings.HasSuffix(what, "MAC"):
		keyword = "MACs"
		implemented = slices.Concat(strong.MACs, weak.MACs)
	default:
		return ""
	}

	for _, name := range implemented {
		if slices.Contains(failure.RequestedAlgorithms, name) {
			return fmt.Sprintf("; to allow one, put `%s +%s` in the host's ssh_config", keyword, name)
		}
	}

	return "; seatrial has none of the server's"
}
