// Package diagnostics gathers what explains a failure from the hosts and the
// step families. All of it is bounded in time and size, and none of it fails a run.
package diagnostics

import (
	"bytes"
	"errors"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
)

const (
	largestFile   = 1 << 20
	largestFolder = 64 << 20
	// A line that a cut has torn is dropped up to this length, which is longer than a secret's line.
	longestTornLine = 8 << 10
)

// Folder stores diagnostics, masked. It is safe for concurrent use.
type Folder struct {
	// Run is the run's folder, and Name this one's path within it.
	Run, Name string
	Secrets   *mask.Set

	// learned holds secrets that the families met, which the rest of the run need not hide.
	learned mask.Set
	used    atomic.Int64
	// keepsNothing is set after a pass, when only tables are wanted.
	keepsNothing bool
}

func (f *Folder) hide(text string) string { return f.learned.String(f.Secrets.String(text)) }

// Save stores the end of content as a file about a subject.
func (f *Folder) Save(subject, title, name string, content []byte) events.Evidence {
	if f.keepsNothing {
		return events.Evidence{}
	}
	if len(content) >= largestFile {
		content = withoutTornStart(content[len(content)-largestFile:])
	}
	if f.used.Add(int64(len(content))) > largestFolder {
		return f.missing(subject, title, errors.New("left out, since the diagnostics have reached their limit of 64 MiB"))
	}
	evidence := events.Evidence{Subject: f.hide(subject), Title: f.hide(title)}
	evidence.File = path.Join(f.Name, filename.Safe(evidence.Subject), filename.Safe(f.hide(name)))
	file := filepath.Join(f.Run, evidence.File)
	err := os.MkdirAll(filepath.Dir(file), 0o755)
	if err == nil {
		err = os.WriteFile(file, []byte(f.hide(string(content))), 0o644)
	}
	if err != nil {
		return f.missing(subject, title, err)
	}
	return evidence
}

func (f *Folder) missing(subject, title string, why error) events.Evidence {
	return events.Evidence{Subject: f.hide(subject), Title: f.hide(title), Problem: plain.Line(f.hide(why.Error()), 500)}
}

// withoutTornStart drops a first line that may begin inside a secret, which no mask would know.
func withoutTornStart(content []byte) []byte {
	head := content[:min(len(content), longestTornLine)]
	if end := bytes.IndexByte(head, '\n'); end >= 0 {
		return content[end+1:]
	}
	return content[len(head):]
}

// withoutTornEnd is the same for output that broke off.
func withoutTornEnd(content []byte) []byte { return content[:bytes.LastIndexByte(content, '\n')+1] }
