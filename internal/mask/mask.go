// Package mask hides secrets in text and in streams.
//
// It does not list the ways in which a secret can be quoted. It reads the text, and
// tries each escape both as it stands and as what it stands for, so any mix of them is found.
package mask

import (
	"cmp"
	"encoding/base64"
	"io"
	"regexp"
	"strings"
	"sync"
)

// Hidden stands in for a secret.
const Hidden = "***"

// A line of a secret, or its base64, is masked from this length. Shorter ones are everywhere.
const shortestPart = 8

var (
	secretName = regexp.MustCompile(`(?i)PASSWORD|TOKEN|SECRET`)
	// settingName goes on after the word, as TOKEN_TTL does.
	settingName  = regexp.MustCompile(`(?i)(PASSWORD|TOKEN|SECRET)S?[_.-](TTL|TIMEOUT|LIFETIME|EXPIR[A-Z]*|LEN|LENGTH|COUNT|AGE|MIN|MAX|ENABLED?|DISABLED?|REQUIRED|AUTH[A-Z]*)([_.-]|$)`)
	settingValue = regexp.MustCompile(`(?i)^(\d{1,5}[smhd]?|true|false|yes|no|on|off)$`)
)

// IsSecretName reports whether a variable of this name is taken to hold a secret.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

// IsSecret is [IsSecretName] where the value is known. It spares a plain setting such as
// TOKEN_TTL=1, to hide which would put stars for every 1. Both name and value must look like one.
func IsSecret(name, value string) bool {
	isSetting := settingName.MatchString(name) && settingValue.MatchString(value)

	return IsSecretName(name) && !isSetting
}

// Set is the secrets known so far. The zero value is ready, and safe for concurrent use.
type Set struct {
	mu sync.RWMutex
	// index is nil until there is a secret.
	index *index
}

// Add hides a secret from now on, also as shells, JSON, XML, URLs and base64 write it.
func (s *Set) Add(secret string) {
	secret = strings.TrimSpace(secret)
	if secret == "" {
		return
	}

	s.mu.Lock()
	defer s.mu.Unlock()

	if s.index == nil {
		s.index = &index{}
	}

	s.index.addText(secret)
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestPart {
			s.index.addText(line)
		}
	}

	for _, encoded := range base64Forms(secret) {
		if len(encoded) >= shortestPart {
			s.index.addWrapped(encoded)
			s.index.addWrapped(urlAlphabet.Replace(encoded))
		}
	}
}

var urlAlphabet = strings.NewReplacer("+", "-", "/", "_")

func base64Forms(secret string) []string {
	forms := []string{
		base64.StdEncoding.EncodeToString([]byte(secret)),
		base64.StdEncoding.EncodeToString([]byte(secret + "\n")),
	}

	// Inside longer data, base64 depends on the offset; its edges also depend on the neighbours.
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), secret...))
		from := (offset*4 + 2) / 3
		to := (offset + len(secret)) * 4 / 3
		forms = append(forms, encoded[from:to])
	}

	return forms
}

// find returns where secrets stand in data. If more data follows, it stops at the first
// place where that could complete one; all before end is then decided.
func (s *Set) find(data []byte, more bool) (secrets []span, end int) {
	s.mu.RLock()
	defer s.mu.RUnlock()

	if s.index == nil {
		return nil, len(data)
	}

	return s.index.find(data, more)
}

// String returns text with every secret hidden.
func (s *Set) String(text string) string {
	data := []byte(text)

	secrets, end := s.find(data, false)
	if len(secrets) == 0 {
		return text
	}

	return string(new(Writer).hide(data, secrets, end))
}

// Copy is [io.Copy] with every secret hidden. It returns how many bytes it read.
func (s *Set) Copy(to io.Writer, from io.Reader) (int64, error) {
	w := s.Writer(to)
	size, err := io.Copy(w, from)

	return size, cmp.Or(err, w.Flush())
}
