package ssh_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/seatrial/seatrial/fixtures/sshd"
	"github.com/seatrial/seatrial/fixtures/tools"
	"github.com/seatrial/seatrial/scenarios"
)

// logInWithOpenSSH has the real ssh do what the host describes.
func logInWithOpenSSH(t *testing.T, host scenarios.Host) error {
	args := []string{"-F", host.SSH.Config, "-i", host.SSH.Key, "-p", fmt.Sprint(host.SSH.Port), "-o", "BatchMode=yes", "-o", "UpdateHostKeys=no"}
	if host.SSH.HostKey == "strict" {
		args = append(args, "-o", "StrictHostKeyChecking=yes")
	} else {
		args = append(args, "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile="+os.DevNull)
	}

	said, err := exec.CommandContext(t.Context(), tools.Path(t, "ssh"), append(args, host.SSH.User+"@127.0.0.1", "true")...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}

	return nil
}

func assertBothLogIn(t *testing.T, expected bool, host scenarios.Host, about string) {
	t.Helper()

	theirs := logInWithOpenSSH(t, host)
	assert.Equal(t, expected, theirs == nil, "OpenSSH, with %s: %v", about, theirs)

	ours := newSite(t).logIn(host)
	assert.Equal(t, expected, ours == nil, "seatrial, with %s: %v", about, ours)
}

func withConfig(t *testing.T, s *sshd.Server, config string) scenarios.Host {
	host := s.Host("node")
	host.SSH.Config = write(t, config)

	return host
}

func TestHardenedServersNeedNoSetting(t *testing.T) {
	for _, exchange := range []string{"diffie-hellman-group-exchange-sha256", "diffie-hellman-group16-sha512", "curve25519-sha256@libssh.org"} {
		s := sshd.New(t, sshd.Options{Config: []string{"KexAlgorithms " + exchange}})
		assert.NoError(t, newSite(t).logIn(bareWithKey(s)), exchange)
	}
}

func bareWithKey(s *sshd.Server) scenarios.Host {
	host := s.Host("node")
	host.SSH.Config = os.DevNull

	return host
}

func TestAnOldSwitchNeedsItsAlgorithmsNamed(t *testing.T) {
	s := sshd.New(t, sshd.Options{Config: []string{
		"KexAlgorithms diffie-hellman-group1-sha1", "Ciphers aes256-cbc,3des-cbc,aes128-cbc", "MACs hmac-sha1", "HostKeyAlgorithms ssh-rsa",
	}})
	const rsa = "HostKeyAlgorithms +ssh-rsa\n"

	requireFinal(t, newSite(t).logIn(bareWithKey(s)), "`KexAlgorithms +diffie-hellman-group1-sha1`")
	requireFinal(t, newSite(t).logIn(withConfig(t, s, "KexAlgorithms +diffie-hellman-group1-sha1")), "`Ciphers +aes128-cbc`")

	for config, expected := range map[string]bool{
		"KexAlgorithms +diffie-hellman-group1-sha1\nCiphers +aes128-cbc":                              true,
		"KexAlgorithms ^diffie-hellman-group1-sha1\nCiphers aes256-cbc,3des-cbc":                      true,
		"KexAlgorithms diffie-hellman-group1-sha1\nCiphers 3des-cbc\nMACs -hmac-sha1*":                false,
		"Ciphers aes128-ctr\nKexAlgorithms +diffie-hellman-group1-sha1\nCiphers +aes128-cbc":          false,
		"Host other\nKexAlgorithms +diffie-hellman-group1-sha1\nHost *\nCiphers +aes128-cbc,3des-cbc": false,
	} {
		assertBothLogIn(t, expected, withConfig(t, s, rsa+config), config)
	}

	const noRSA = "HostKeyAlgorithms -ssh-rsa\nKexAlgorithms +diffie-hellman-group1-sha1\nCiphers +aes128-cbc"
	assertBothLogIn(t, false, withConfig(t, s, noRSA), noRSA)
}

func TestPubkeyAcceptedAlgorithms(t *testing.T) {
	key := newKey(t, "-t", "rsa", "-b", "2048")
	s := accepting(t, key, "PubkeyAcceptedAlgorithms ssh-rsa")

	for config, expected := range map[string]bool{
		"PubkeyAcceptedAlgorithms ssh-rsa":       true,
		"PubkeyAcceptedKeyTypes ssh-rsa":         true,
		"PubkeyAcceptedKeyTypes rsa-sha2-512":    false,
		"PubkeyAcceptedAlgorithms ssh-ed25519":   false,
		"PubkeyAcceptedAlgorithms -*rsa*,ecdsa*": false,
	} {
		host := withConfig(t, s, config)
		host.SSH.Key = key
		assertBothLogIn(t, expected, host, config)
	}
}

func TestEachFormatOfALockedKey(t *testing.T) {
	var keys []string
	var authorized strings.Builder
	for _, format := range []string{"PKCS8", "PEM", "RFC4716"} {
		for _, kind := range [][]string{{"-t", "ecdsa"}, {"-t", "rsa", "-b", "2048"}} {
			key := newKey(t, append(kind, "-m", format, "-N", "the-phrase")...)
			keys = append(keys, key)
			authorized.WriteString(read(t, key+".pub"))
		}
	}
	s := sshd.New(t, sshd.Options{Config: []string{"AuthorizedKeysFile " + write(t, authorized.String())}})

	for _, key := range keys {
		host := bare(s)
		host.SSH.Key = key
		requireFinal(t, newSite(t).logIn(host), "is locked: set ssh.passphrase")

		host.SSH.Passphrase = "another-phrase"
		requireFinal(t, newSite(t).logIn(host), "cannot use "+key)

		host.SSH.Passphrase = "the-phrase"
		assert.NoError(t, newSite(t).logIn(host), read(t, key))
	}
}

func TestStrictAgreesWithOpenSSH(t *testing.T) {
	authority := newKey(t)
	key := newKey(t)
	tool(t, "ssh-keygen", "-s", authority, "-h", "-I", "test", "-n", "127.0.0.1", key+".pub")
	s := sshd.New(t, sshd.Options{Config: []string{"HostKey " + key, "HostCertificate " + key + "-cert.pub"}})

	fill := strings.NewReplacer(
		"PORT", fmt.Sprint(s.Port),
		"OWN", strings.TrimSpace(read(t, key+".pub")),
		"CA", strings.TrimSpace(read(t, authority+".pub")),
		"STRANGER", strings.TrimSpace(read(t, newKey(t)+".pub")),
	)

	for lines, expected := range map[string]bool{
		"@cert-authority * CA":                        true,
		"@cert-authority 127.0.0.* CA":                true,
		"@cert-authority [*]:* CA":                    true,
		"@cert-authority *.test CA":                   false,
		"@cert-authority * STRANGER":                  false,
		"@cert-authority *,!*127.0.0.1* CA":           false,
		"@cert-authority * OWN":                       false,
		"@cert-authority * CA\n@revoked * CA":         false,
		"@cert-authority * CA\n@revoked * OWN":        false,
		"* CA":                                        false,
		"127.0.0.1 OWN":                               true,
		"other,127.0.0.1 OWN a comment of many words": true,
		"127.0.0.1 STRANGER":                          false,
		"127.0.0.1 STRANGER\n[127.0.0.1]:PORT OWN":    true,
		"[127.0.0.1]:1 OWN":                           false,
		"# 127.0.0.1 OWN":                             false,
		"@unknown 127.0.0.1 OWN":                      false,
		"old 1024 35 12345\nbroken\n127.0.0.1 OWN":    true,
	} {
		assertBothLogIn(t, expected, strict(t, s, write(t, fill.Replace(lines)+"\n")), lines)
	}
}

func TestAKeyForThePortWinsOverOneWithout(t *testing.T) {
	s := sshd.New(t, sshd.Options{})
	portless := knownhosts.Line([]string{"127.0.0.1"}, s.HostKeys[0]) + "\n"
	changed := knownhosts.Normalize(s.Address) + " " + read(t, newKey(t)+".pub")

	assertBothLogIn(t, true, strict(t, s, write(t, portless)), "a key without the port")
	assertBothLogIn(t, false, strict(t, s, write(t, portless+changed)), "a changed key")
}

func TestAHostCertificateMustBeForTheHostAndInDate(t *testing.T) {
	authority := newKey(t)
	knownHosts := write(t, "@cert-authority * "+read(t, authority+".pub"))

	for options, expected := range map[string]bool{
		"-n other,127.0.0.1":                true,
		"-n 192.0.2.1":                      false,
		"-n 127.0.0.1 -V 20200101:20200102": false,
	} {
		key := newKey(t)
		tool(t, "ssh-keygen", append(strings.Fields(options), "-s", authority, "-h", "-I", "test", key+".pub")...)
		s := sshd.New(t, sshd.Options{Config: []string{"HostKey " + key, "HostCertificate " + key + "-cert.pub"}})

		assertBothLogIn(t, expected, strict(t, s, knownHosts), options)
	}
}

func TestARefusalGivesTheServersWords(t *testing.T) {
	s := accepting(t, newKey(t), "Banner "+write(t, "Closed until\n\x1b[31mnoon.\n"))

	err := newSite(t).logIn(bareWithKey(s))
	requireFinal(t, err, "refused the login")
	require.ErrorContains(t, err, "the server said: Closed until noon.")
}
