package serve

import (
	_ "embed"
	"errors"
	"html/template"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/runs"
)

const (
	// rawParameter asks for a file's bytes, as a download.
	rawParameter = "raw"
	mostListed   = 10000
	plainText    = "text/plain; charset=utf-8"
	// inert keeps a browser from running or fetching anything for a file, whatever it takes it for.
	inert = "sandbox; default-src 'none'; img-src 'self'; style-src 'unsafe-inline'"
)

// pictures are the types that hold no script. SVG is shown as text.
var pictures = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

var (
	//go:embed listing.tmpl
	listingMarkup string

	listingLayout = sync.OnceValue(func() *template.Template { return page.New(listingMarkup, "", "") })
)

func journalOf(run string) string { return path.Join(run, events.FileName) }

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// locate splits a path into the innermost run that holds it, and the rest.
func locate(top *os.Root, wanted string) (run, name string, found bool) {
	if wanted == "" {
		wanted = "."
	}

	if !fs.ValidPath(wanted) {
		return "", "", false
	}

	run = wanted
	name = "."

	for !isPlainFile(top, journalOf(run)) || isKeptByRun(top, run) {
		if run == "." || isHidden(path.Base(run)) {
			return "", "", false
		}

		name = path.Join(path.Base(run), name)
		run = path.Dir(run)
	}

	return run, name, true
}

// isKeptByRun reports whether a folder lies among a run's logs or artifacts, where a journal is only a file.
func isKeptByRun(top *os.Root, folder string) bool {
	for ; folder != "."; folder = path.Dir(folder) {
		if slices.Contains(runs.OwnFolders, path.Base(folder)) && isPlainFile(top, journalOf(path.Dir(folder))) {
			return true
		}
	}

	return false
}

func isPlainFile(top *os.Root, name string) bool {
	info, err := top.Stat(name)

	return err == nil && info.Mode().IsRegular()
}

func (s *server) serveFile(w http.ResponseWriter, r *http.Request, top *os.Root, run, name string) {
	file, err := openInRun(top, run, name)
	if err != nil {
		notFound(w)
		return
	}
	defer file.Close()

	switch info, err := file.Stat(); {
	case err != nil, !info.IsDir() && !info.Mode().IsRegular():
		notFound(w)
	case !info.IsDir():
		sendFile(w, r, file, info, name)
	case !strings.HasSuffix(r.URL.Path, "/"):
		w.Header().Set("Location", page.Href(path.Base(r.URL.Path)+"/"))
		w.WriteHeader(http.StatusFound)
	default:
		s.servePage(w, r, func(out io.Writer) error { return writeListing(out, file, run, name) })
	}
}

// openInRun follows no link out of the run's folder, and does not wait for the writer of a pipe.
func openInRun(top *os.Root, run, name string) (*os.File, error) {
	folder, err := top.OpenRoot(run)
	if err != nil {
		return nil, err
	}
	defer folder.Close()

	return folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// sendFile sends text and pictures to be shown, and all else to be saved.
func sendFile(w http.ResponseWriter, r *http.Request, file *os.File, info fs.FileInfo, name string) {
	start := make([]byte, 512)
	read, _ := file.ReadAt(start, 0) // a short file is told by what it has
	kind := http.DetectContentType(start[:read])

	isLog := strings.HasPrefix(name, "logs/") || strings.HasPrefix(name, "diagnostics/")
	isRaw := r.URL.Query().Has(rawParameter)

	header := w.Header()
	header.Set("Content-Security-Policy", inert)

	switch {
	case !isRaw && isLog:
		header.Set("Content-Type", plainText)

		_, _ = io.Copy(w, plain.NewReader(file)) // a visitor may leave

		return
	case !isRaw && slices.Contains(pictures, kind):
		header.Set("Content-Type", kind)
	case !isRaw && strings.HasPrefix(kind, "text/"):
		header.Set("Content-Type", plainText)
	default:
		header.Set("Content-Type", "application/octet-stream")
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
	}

	http.ServeContent(w, r, "", info.ModTime(), file)
}

type listing struct {
	Title, History, Report string
	Entries                []listed
	Cut                    bool
}

type listed struct {
	Name     string
	Size     int64
	IsFolder bool
}

func writeListing(out io.Writer, folder *os.File, run, name string) error {
	entries, err := folder.Readdir(mostListed + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}

	whole := path.Join(run, name)
	shown := listing{
		Title: whole, History: upFrom(whole), Cut: len(entries) > mostListed,
		Report: upFrom(whole) + page.Href(path.Join(runsPrefix, run, reportFile)),
	}

	for _, entry := range entries[:min(len(entries), mostListed)] {
		if !isHidden(entry.Name()) && (entry.IsDir() || entry.Mode().IsRegular()) {
			shown.Entries = append(shown.Entries, listed{entry.Name(), entry.Size(), entry.IsDir()})
		}
	}

	slices.SortFunc(shown.Entries, func(a, b listed) int { return strings.Compare(a.Name, b.Name) })

	return listingLayout().Execute(out, shown)
}
