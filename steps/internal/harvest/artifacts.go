package harvest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/seatrial/seatrial/internal/sh"
)

// mostArtifactBytes holds for each try on each host.
const mostArtifactBytes = 1 << 30

// store fills a try's folder of artifacts. Artifacts prove nothing, so what goes wrong here is only a warning.
type store struct {
	Place
	// seen has the host's files that were taken, and taken the local names that were given.
	seen, taken map[string]bool
	bytes       int64
}

func newStore(place Place) *store {
	if place.Env.Artifacts != "" {
		_ = os.RemoveAll(place.Env.Artifacts) // a try that attaches again fetches all again
	}

	return &store{Place: place, seen: map[string]bool{}, taken: map[string]bool{}}
}

func (s *store) keepArtifacts(ctx context.Context, patterns []string) {
	if s.Env.Artifacts == "" {
		return
	}

	if s.Folder != "" {
		s.keepAll(ctx, "$SEATRIAL_ARTIFACTS", "list "+sh.Quote(s.Folder))
	}

	for _, pattern := range patterns {
		if matchesNothing := s.keepAll(ctx, pattern, listCommand(pattern)); matchesNothing {
			s.warn(pattern, errors.New("no file matches"))
		}
	}
}

func (s *store) keepAll(ctx context.Context, pattern, command string) (matchesNothing bool) {
	found, err := s.list(ctx, command, "*")
	if err != nil {
		s.warn(pattern, err)

		return false
	}

	if found.complaint != "" {
		s.warn(pattern, errors.New(found.complaint))
	}

	failed := func(one file, err error) { s.warn(one.name, err) }

	if err := s.fetch(ctx, s.choose(found.files), s.keep, failed); err != nil {
		s.warn(pattern, err)
	}

	return len(found.files) == 0 && found.complaint == ""
}

// choose returns the files that are new, and that there is room for.
func (s *store) choose(files []file) []file {
	var chosen []file

	for _, one := range files {
		switch {
		case s.seen[path.Clean(one.name)]:
		case s.bytes+one.size > mostArtifactBytes:
			s.warn(one.name, fmt.Errorf("its %d MiB are left out, since a try keeps at most %d GiB", one.size>>20, mostArtifactBytes>>30))
		default:
			s.bytes += one.size
			chosen = append(chosen, one)
		}
	}

	return chosen
}

// keep stores a file, masked. It reads all of the content, whatever happens.
func (s *store) keep(one file, content io.Reader) {
	s.seen[path.Clean(one.name)] = true

	if s.Env.Artifacts != "" {
		if err := s.write(s.localName(one.name), content); err != nil {
			s.warn(one.name, err)
		}
	}

	_, _ = io.Copy(io.Discard, content) // the transfer reports its own errors
}

func (s *store) write(name string, content io.Reader) error {
	local := filepath.Join(s.Env.Artifacts, filepath.FromSlash(name))

	if err := os.MkdirAll(filepath.Dir(local), 0o755); err != nil {
		return err
	}

	target, err := os.Create(local)
	if err != nil {
		return err
	}

	_, err = s.Env.CopyMasked(target, content)

	return errors.Join(err, target.Close())
}

// localName stays inside the folder, and is given once.
func (s *store) localName(remote string) string {
	name := path.Clean("/" + s.Env.Masked(s.shortName(remote)))[1:]

	for s.taken[name] {
		name += "~"
	}

	s.taken[name] = true

	return name
}

// shortName is how a user would name a file of the host.
func (p Place) shortName(remote string) string {
	if p.Folder != "" {
		remote = strings.TrimPrefix(remote, p.Folder+"/")
	}

	return path.Clean(remote)
}

func (s *store) warn(what string, err error) {
	s.Env.Warn(fmt.Sprintf("artifacts: %s: %v", s.shortName(what), err))
}
