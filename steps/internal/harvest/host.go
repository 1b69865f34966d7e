package harvest

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	anyDepth = "**/"
	// mostFiles holds for each path.
	mostFiles        = 10_000
	longestComplaint = 300
	endOfList        = "end of the list"
)

//go:embed list.sh
var listScript string

// Place is where a try's command runs: on the first of Env's hosts, with these variables and privileges.
type Place struct {
	Env       *steps.Env
	Variables map[string]string
	Sudo, PTY bool
	// Folder is set only on the runner's machine, as a whole path. What it holds is kept as artifacts.
	Folder string
}

// query runs a script that only reads, and lets read have its output as it comes.
// An exit code would say nothing here, so each script marks the end of its output.
func (p Place) query(ctx context.Context, script string, read func(io.Reader) error) error {
	script = "{\n" + script + "\n} 2>&1"

	// Some sudo needs a terminal, which would change the bytes.
	onTerminal := p.PTY && p.Sudo
	if onTerminal {
		script += " | base64"
	}

	reader, writer := io.Pipe()
	readErr := make(chan error, 1)

	go func() {
		var output io.Reader = reader
		if onTerminal {
			output = base64.NewDecoder(base64.StdEncoding, reader)
		}

		readErr <- read(output)

		_, _ = io.Copy(io.Discard, reader) // the script's output is bounded
	}()

	command := underlay.Command{Script: script, Shell: "/bin/sh", Env: p.Variables, Sudo: p.Sudo, PTY: onTerminal, Stdout: writer}

	_, err := p.Env.Query(ctx, p.Env.Hosts[0], command)
	_ = writer.Close()

	return cmp.Or(err, <-readErr)
}

// file is a plain file of the host.
type file struct {
	name string
	// written is in seconds, by the host's clock.
	written, size int64
	// inode is the same for two names of one file.
	inode string
}

// listing is what a path matches.
type listing struct {
	// now is the host's time, in seconds.
	now   int64
	files []file
	// complaint is the first thing that went wrong, so that files may be missing.
	complaint string
}

var listedFile = regexp.MustCompile(`^(-?\d+) (\d+) (-?\d+:\d+) (.+)$`)

// list runs a command that calls the function of list.sh. Of the files in a folder, it takes those whose names match inside.
func (p Place) list(ctx context.Context, command, inside string) (listing, error) {
	var found listing

	script := fmt.Sprintf("inside=%s\n%s\n(%s)\necho %s", sh.Quote(inside), listScript, command, endOfList)

	if err := p.query(ctx, script, found.read); err != nil {
		return listing{}, err
	}

	slices.SortFunc(found.files, func(a, b file) int { return cmp.Compare(a.name, b.name) })
	found.files = slices.Compact(found.files)
	found.complaint = plain.Line(p.Env.Masked(found.complaint), longestComplaint)

	return found, nil
}

func (l *listing) read(output io.Reader) (err error) {
	lines := bufio.NewScanner(output)
	lines.Scan()

	l.now, err = strconv.ParseInt(lines.Text(), 10, 64)
	if err != nil {
		return fmt.Errorf("expected the host's time from date, found %q", lines.Text())
	}

	for lines.Scan() {
		match := listedFile.FindStringSubmatch(lines.Text())

		switch {
		case lines.Text() == endOfList:
			return nil
		case match == nil:
			l.complaint = cmp.Or(l.complaint, lines.Text())
		case len(l.files) == mostFiles:
			return fmt.Errorf("expected at most %d files, found more", mostFiles)
		default:
			written, _ := strconv.ParseInt(match[1], 10, 64) // these are digits
			size, _ := strconv.ParseInt(match[2], 10, 64)

			l.files = append(l.files, file{name: match[4], written: written, size: size, inode: match[3]})
		}
	}

	return cmp.Or(lines.Err(), errors.New("the list of files was cut short"))
}

// listCommand calls the function of list.sh for a user's path.
func listCommand(pattern string) string {
	base, rest, deep := strings.Cut(pattern, anyDepth)
	if !deep {
		return "list " + rootedWord(pattern)
	}

	return fmt.Sprintf(`set -- %s; [ -d "$1" ] || exit 0; folders "$@" | while IFS= read -r folder; do is_run "$folder" || list "${folder%%/}"/%s; done`,
		rootedWord(base), word(rest))
}

// rootedWord keeps a relative path from being read as an option.
func rootedWord(pattern string) string {
	rest, inHome := strings.CutPrefix(pattern, "~/")

	switch {
	case inHome:
		return `"$HOME"/` + word(rest)
	case path.IsAbs(pattern) || strings.HasPrefix(pattern, "$"):
		return word(pattern)
	default:
		return "./" + word(pattern)
	}
}

var wildcardOrVariable = regexp.MustCompile(`[*?]|\[!?[\w.-]+\]|\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\}`)

// word makes one shell word of a path, in which only wildcards and variables mean anything.
func word(pattern string) string {
	var quoted strings.Builder

	done := 0

	for _, at := range wildcardOrVariable.FindAllStringIndex(pattern, -1) {
		quoted.WriteString(sh.Quote(pattern[done:at[0]]))
		done = at[1]

		special := pattern[at[0]:at[1]]
		if special[0] == '$' {
			special = `"${` + strings.Trim(special, "${}") + `:?is not set}"`
		}

		quoted.WriteString(special)
	}

	return quoted.String() + sh.Quote(pattern[done:])
}

// fetchScript prints two MIME parts for each file: its bytes, and what went wrong. A file that grows is cut a byte past its size.
const fetchScript = `part() { printf '\r\n--%s\r\n\r\n' "$boundary"; }
send() {
	part
	{ said=$(head -c "$1" "$2" 2>&1 >&3) || said=${said:-it cannot be read}; } 3>&1
	part
	printf %s "$said"
}
`

// fetch hands over each file's content. It then calls failed if the host could not read that file whole.
func (p Place) fetch(ctx context.Context, files []file, take func(file, io.Reader), failed func(file, error)) error {
	if len(files) == 0 {
		return nil
	}

	boundary := rand.Text()
	script := []string{"boundary=" + boundary, fetchScript}

	for _, one := range files {
		script = append(script, fmt.Sprintf("send %d %s", one.size+1, sh.Quote(one.name)))
	}

	script = append(script, `printf '\r\n--%s--\r\n' "$boundary"`)

	return p.query(ctx, strings.Join(script, "\n"), func(output io.Reader) error {
		parts := multipart.NewReader(bufio.NewReaderSize(output, 256<<10), boundary)

		for _, one := range files {
			content, err := parts.NextRawPart()
			if err != nil {
				return fmt.Errorf("the transfer ended before %s: %w", one.name, err)
			}

			take(one, content)

			said, err := readPart(parts)
			if err != nil {
				return fmt.Errorf("the transfer ended in %s: %w", one.name, err)
			}

			if said != "" {
				failed(one, errors.New(said))
			}
		}

		return nil
	})
}

func readPart(parts *multipart.Reader) (string, error) {
	part, err := parts.NextRawPart()
	if err != nil {
		return "", err
	}

	text, err := io.ReadAll(part)

	return string(text), err
}
