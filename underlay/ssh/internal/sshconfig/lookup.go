package sshconfig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

const (
	systemDir    = "/etc/ssh"
	includeDepth = 16
)

// used holds the keywords that we obey. All others are passed over.
var used = []string{
	"hostname", "user", "port", "identityfile", "certificatefile", "identitiesonly", "identityagent",
	"proxyjump", "proxycommand", "userknownhostsfile", "globalknownhostsfile", "hostkeyalias",
	"stricthostkeychecking", "canonicalizehostname", "canonicaldomains", "tag",
}

// Reader looks hosts up, and reads each file once. The zero value is ready for concurrent use.
type Reader struct {
	mu    sync.Mutex
	files map[string][]line
}

// Query is what ssh's command line would say: ssh -F File -l User -p Port Host.
type Query struct {
	File, User string
	Port       int
	Host       string
}

// lookup is one query on its way through the files.
type lookup struct {
	Query
	reader *Reader
	// found holds the lines that count. Only keys and certificates have more than one.
	found map[string][]line
	// A second, final pass matches on the HostName that the first has fixed.
	wantFinal, final bool
	finalHost        string
}

// verdict says whether a block applies. Where that cannot be told, unknown says why.
type verdict struct {
	applies bool
	unknown error
}

// Lookup returns a host's settings. Like ssh, it runs the commands of `Match exec`.
func (r *Reader) Lookup(ctx context.Context, query Query) (Host, error) {
	l := &lookup{Query: query, reader: r, found: map[string][]line{}}
	if err := l.pass(ctx); err != nil {
		return Host{}, err
	}
	l.finalHost, l.final = lowerName(l.hostName()), true
	if l.wantFinal || l.canonicalizes() {
		if err := l.pass(ctx); err != nil {
			return Host{}, err
		}
	}
	return l.host()
}

func (l *lookup) pass(ctx context.Context) error {
	userDir := expandHome("~/.ssh")
	if l.File != "" {
		return l.read(ctx, l.File, userDir, verdict{applies: true}, 0)
	}
	for _, path := range []string{filepath.Join(userDir, "config"), filepath.Join(systemDir, "ssh_config")} {
		if err := l.read(ctx, path, filepath.Dir(path), verdict{applies: true}, 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// read goes through a file. outer is the verdict on the block that included it.
func (l *lookup) read(ctx context.Context, path, includeDir string, outer verdict, depth int) error {
	lines, err := l.reader.file(path)
	if err != nil {
		return err
	}
	block := outer
	for _, next := range lines {
		switch {
		case next.keyword == "host":
			block = verdict{MatchList(next.args, l.matchedName()), outer.unknown}
		case next.keyword == "match":
			block = l.match(ctx, next)
			block.unknown = errors.Join(outer.unknown, block.unknown)
		case !block.applies:
		case next.keyword == "include":
			err = l.include(ctx, next, includeDir, block, depth)
		case slices.Contains(algorithmKeywords, next.keyword):
			if block.unknown == nil && l.found[next.keyword] == nil {
				l.found[next.keyword] = []line{next}
			}
		case l.wants(next) && block.unknown != nil:
			err = block.unknown
		case l.wants(next):
			l.found[next.keyword] = append(l.found[next.keyword], next)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (l *lookup) include(ctx context.Context, include line, dir string, block verdict, depth int) error {
	if depth == includeDepth {
		return fmt.Errorf("%s: Include is nested more than %d deep", include.source, includeDepth)
	}
	for _, pattern := range include.args {
		pattern, err := l.expandPath(pattern)
		if err != nil {
			return fmt.Errorf("%s: %w", include.source, err)
		}
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(dir, pattern)
		}
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			// As in a shell, * passes over hidden files such as an editor's.
			if filepath.Base(path)[0] == '.' && filepath.Base(pattern)[0] != '.' {
				continue
			}

			err := l.read(ctx, path, dir, block, depth+1)
			skipped := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EISDIR)
			if err != nil && !skipped {
				return err
			}
		}
	}
	return nil
}

// wants applies the rule that the first value wins.
func (l *lookup) wants(next line) bool {
	switch next.keyword {
	case "identityfile", "certificatefile":
		return !slices.ContainsFunc(l.found[next.keyword], func(old line) bool { return old.args[0] == next.args[0] })
	case "proxyjump":
		return l.found["proxyjump"] == nil && l.found["proxycommand"] == nil
	case "proxycommand":
		jumps := l.found["proxyjump"] != nil && !strings.EqualFold(l.value("proxyjump"), "none")
		return !jumps && l.found["proxycommand"] == nil
	case "user":
		return l.User == "" && l.found["user"] == nil
	case "port":
		return l.Port == 0 && l.found["port"] == nil
	default:
		return slices.Contains(used, next.keyword) && l.found[next.keyword] == nil
	}
}

func (l *lookup) matchedName() string {
	if l.final {
		return l.finalHost
	}
	return l.Host
}

func (l *lookup) value(keyword string) string {
	if lines := l.found[keyword]; lines != nil {
		return lines[0].args[0]
	}
	return ""
}

func (l *lookup) isYes(keyword string) bool {
	return slices.Contains([]string{"yes", "true", "always"}, strings.ToLower(l.value(keyword)))
}

func (l *lookup) canonicalizes() bool { return l.isYes("canonicalizehostname") }

func (r *Reader) file(path string) ([]line, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if lines, ok := r.files[path]; ok {
		return lines, nil
	}
	lines, err := parseFile(path)
	if err != nil {
		return nil, err
	}
	if r.files == nil {
		r.files = map[string][]line{}
	}
	r.files[path] = lines
	return lines, nil
}
