package ssh

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/seatrial/seatrial/underlay/ssh/internal/sshconfig"
)

// The library's reader is not used: it matches a port apart from its host, so that * is
// only for port 22, and it refuses a whole file for one line that it does not understand.

const (
	authorityMarker = "@cert-authority"
	revokedMarker   = "@revoked"
)

// knownLine is a line of one of the user's known_hosts files.
type knownLine struct {
	knownhosts.KnownKey
	marker, hosts string
}

type knownLines []knownLine

// readKnownHosts passes over missing files and over lines that hold no key that we can use, as ssh does.
func readKnownHosts(paths []string) (knownLines, error) {
	var lines knownLines

	for _, path := range paths {
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}

		for i, raw := range strings.Split(string(text), "\n") {
			if line, ok := parseKnownLine(raw); ok {
				line.Filename = path
				line.Line = i + 1
				lines = append(lines, line)
			}
		}
	}

	return lines, nil
}

func parseKnownLine(raw string) (line knownLine, ok bool) {
	words := strings.Fields(raw)
	if len(words) > 0 && strings.HasPrefix(words[0], "@") {
		line.marker = words[0]
		words = words[1:]
	}
	if len(words) < 3 || strings.HasPrefix(words[0], "#") {
		return line, false
	}

	blob, err := base64.StdEncoding.DecodeString(words[2])
	if err != nil {
		return line, false
	}

	line.hosts = words[0]
	line.Key, err = ssh.ParsePublicKey(blob)

	return line, err == nil
}

// isFor takes a name as ssh writes it: HOST, or [HOST]:PORT.
func (l knownLine) isFor(name string) bool {
	hashed, isHashed := strings.CutPrefix(l.hosts, "|1|")
	if !isHashed {
		return sshconfig.MatchList(strings.Split(strings.ToLower(l.hosts), ","), strings.ToLower(name))
	}

	encodedSalt, encodedSum, _ := strings.Cut(hashed, "|")
	salt, _ := base64.StdEncoding.DecodeString(encodedSalt) // a damaged line matches nothing
	sum, _ := base64.StdEncoding.DecodeString(encodedSum)

	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))

	return bytes.Equal(mac.Sum(nil), sum)
}

// keysOf returns the keys on the lines for a name that have this marker, or none.
func (lines knownLines) keysOf(name, marker string) []knownhosts.KnownKey {
	var keys []knownhosts.KnownKey
	for _, line := range lines {
		if line.marker == marker && line.isFor(name) {
			keys = append(keys, line.KnownKey)
		}
	}

	return keys
}

// revocation returns a line that revokes one of the keys, for whichever host.
func (lines knownLines) revocation(keys []ssh.PublicKey) (knownLine, bool) {
	for _, line := range lines {
		if line.marker == revokedMarker && slices.ContainsFunc(keys, func(key ssh.PublicKey) bool { return sameKey(key, line.Key) }) {
			return line, true
		}
	}

	return knownLine{}, false
}
