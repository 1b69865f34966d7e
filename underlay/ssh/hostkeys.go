package ssh

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/seatrial/seatrial/internal/wait"
)

// trustedHosts judges host keys. The zero value is ready.
type trustedHosts struct {
	mu sync.Mutex
	// users holds the user's known_hosts files, by their joined paths.
	users map[string]knownLines
	// writing keeps this process's logins from polling the file lock against one another.
	writing sync.Mutex
}

func (t *trustedHosts) configure(config *ssh.ClientConfig, r *route) error {
	if r.StrictHostKeys {
		return t.configureStrict(config, r)
	}
	name := labName(r)
	known, err := readLabKeys(r.labKnownHosts, name)
	if err != nil {
		return err
	}
	config.HostKeyAlgorithms = hostKeyAlgorithms(r, known, false)
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if holds(known, key) {
			return nil
		}
		if err := t.remember(r, name, key); err != nil {
			return wait.Final(err)
		}
		return nil
	}
	return nil
}

// keyName is the host:port under which OpenSSH files a host's key.
func keyName(r *route) string {
	if r.HostKeyAlias != "" {
		return net.JoinHostPort(r.HostKeyAlias, "22")
	}
	return net.JoinHostPort(r.HostName, strconv.Itoa(r.Port))
}

// labName also names the jump hosts, since two sites can use the same private addresses.
func labName(r *route) string {
	name := knownhosts.Normalize(keyName(r))
	if r.via != nil && r.HostKeyAlias == "" {
		name += "/via/" + labName(r.via)
	}
	return name
}

// lock keeps others from changing a lab's file of host keys, which it creates.
func (t *trustedHosts) lock(path string) (unlock func(), err error) {
	if path == "" {
		return nil, errors.New("the lab has no file for host keys")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	t.writing.Lock()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		t.writing.Unlock()
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return func() {
		_ = lock.Close()
		t.writing.Unlock()
	}, nil
}

// remember records a first key, and refuses a changed one.
func (t *trustedHosts) remember(r *route, name string, key ssh.PublicKey) error {
	path := r.labKnownHosts
	unlock, err := t.lock(path)
	if err != nil {
		return err
	}
	defer unlock()
	known, err := readLabKeys(path, name)
	if err != nil || holds(known, key) {
		return err
	}
	if len(known) > 0 {
		return changedKey(r, known, key)
	}
	return appendLine(path, name+" "+string(ssh.MarshalAuthorizedKey(key)))
}

// appendLine ends a last line that an editor or a crash left open.
func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		_, _ = file.ReadAt(last, info.Size()-1)
	}
	if last[0] != '\n' {
		line = "\n" + line
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}

// readLabKeys parses only one host's lines, which keeps a login cheap in a large lab.
func readLabKeys(path, name string) ([]knownhosts.KnownKey, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var known []knownhosts.KnownKey
	number := 0
	for line := range strings.Lines(string(text)) {
		if number++; !strings.Contains(line, name) {
			continue
		}
		if marker, hosts, key, _, _, err := ssh.ParseKnownHosts([]byte(line)); err == nil && marker == "" && slices.Contains(hosts, name) {
			known = append(known, knownhosts.KnownKey{Key: key, Filename: path, Line: number})
		}
	}
	return known, nil
}

func holds(known []knownhosts.KnownKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(known, func(old knownhosts.KnownKey) bool { return sameKey(old.Key, key) })
}

func changedKey(r *route, known []knownhosts.KnownKey, key ssh.PublicKey) error {
	var places []string
	expected := known[0].Key
	for _, old := range known {
		places = append(places, fmt.Sprintf("%s:%d", old.Filename, old.Line))
		if old.Key.Type() == key.Type() {
			expected = old.Key
		}
	}
	return fmt.Errorf("the host key of %s has changed: expected %s, found %s; if the host was reinstalled, delete the line at %s",
		r.address(), fingerprint(expected), fingerprint(key), strings.Join(places, " and "))
}

func fingerprint(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }
