// Package serve shows a folder of runs in a browser: their history, their reports and their files.
// It changes nothing, and reads nothing outside the folder.
package serve

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/grid"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/report"
	"github.com/seatrial/seatrial/reports/internal/trends"
)

const (
	// runsPrefix is followed by a path in the folder.
	runsPrefix = "run/"
	reportFile = "report.html"
	// pagesAtOnce bounds the memory that visitors can take.
	pagesAtOnce = 2
)

type server struct {
	dir     string
	index   *index
	drawing chan struct{}
}

// Handler serves the runs at any depth of a folder. Its links are relative, so it can stand under any path.
// Each series is in the order of the label orderBy, or without one in that of its runs' starts.
func Handler(dir, orderBy string) (http.Handler, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, err
	}

	s := &server{dir: dir, index: &index{dir: dir, orderBy: orderBy}, drawing: make(chan struct{}, pagesAtOnce)}

	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", s.serveHistory)
	routes.HandleFunc("GET /"+runsPrefix+"{path...}", s.serveRun)
	routes.HandleFunc("GET /favicon.ico", serveNoIcon)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-cache")

		routes.ServeHTTP(w, r)
	}), nil
}

func (s *server) serveHistory(w http.ResponseWriter, r *http.Request) {
	s.servePage(w, r, func(out io.Writer) error {
		seen, err := s.index.current()
		if err != nil {
			return err
		}

		link := func(run *trends.Run) string { return page.Href(path.Join(runsPrefix, s.place(run), reportFile)) }

		return grid.Write(out, grid.History{Series: seen.series, Running: seen.going(), Warnings: seen.warnings, Order: s.index.orderBy, Link: link})
	})
}

// place returns the path of a run in the folder.
func (s *server) place(run *trends.Run) string {
	relative, _ := filepath.Rel(s.dir, run.Dir) // the index has joined the two

	return filepath.ToSlash(relative)
}

func (s *server) serveRun(w http.ResponseWriter, r *http.Request) {
	top, err := os.OpenRoot(s.dir)
	if err != nil {
		http.Error(w, plain.Text(err.Error()), http.StatusInternalServerError)
		return
	}
	defer top.Close()

	run, name, found := locate(top, strings.TrimSuffix(r.PathValue("path"), "/"))

	switch {
	case !found:
		notFound(w)
	case name == reportFile && !r.URL.Query().Has(rawParameter):
		s.servePage(w, r, func(out io.Writer) error { return s.writeReport(out, top, run) })
	default:
		s.serveFile(w, r, top, run, name)
	}
}

// writeReport draws from the journal, since a stored page could hold anything and a running run has none.
func (s *server) writeReport(out io.Writer, top *os.Root, run string) error {
	journal, err := top.Stat(journalOf(run))
	if err != nil {
		return err
	}

	served := &report.Served{History: upFrom(run), Running: isRunning(top, run), Quiet: time.Since(journal.ModTime())}

	seen, err := s.index.current()
	if err != nil {
		return err
	}

	dir := filepath.Join(s.dir, filepath.FromSlash(run))
	before, after := seen.neighbours(dir)

	served.Before = s.neighbour(run, before)
	served.After = s.neighbour(run, after)

	return report.Write(out, dir, served)
}

func (s *server) neighbour(from string, run *trends.Run) *report.Neighbour {
	if run == nil {
		return nil
	}

	link := upFrom(from) + page.Href(path.Join(runsPrefix, s.place(run), reportFile))

	return &report.Neighbour{Name: run.String(), Status: run.Status, Link: link}
}

// upFrom links from a page in one of the folder's folders to the history.
func upFrom(folder string) string {
	return strings.Repeat("../", strings.Count(path.Join(runsPrefix, folder), "/")+1)
}

// servePage sends a page only once it is whole, so that an error is not taken for a short page.
func (s *server) servePage(w http.ResponseWriter, r *http.Request, write func(io.Writer) error) {
	var text bytes.Buffer

	if err := s.draw(r, &text, write); err != nil {
		http.Error(w, plain.Text(fmt.Sprint("This page cannot be made: ", err)), http.StatusInternalServerError)
		return
	}

	w.Header().Set("Content-Type", "text/html; charset=utf-8")

	_, _ = text.WriteTo(w) // a visitor may leave
}

func (s *server) draw(r *http.Request, out io.Writer, write func(io.Writer) error) error {
	select {
	case s.drawing <- struct{}{}:
	case <-r.Context().Done():
		return r.Context().Err()
	}

	defer func() { <-s.drawing }()

	return write(out)
}

// serveNoIcon answers a browser that shows a file. The file's sandbox makes that request one from another origin.
func serveNoIcon(w http.ResponseWriter, _ *http.Request) {
	w.Header().Del("Cross-Origin-Resource-Policy")
	w.WriteHeader(http.StatusNoContent)
}

func notFound(w http.ResponseWriter) {
	http.Error(w, "No run in this folder has such a file. It may have been pruned, or be a link that leads out of its run.", http.StatusNotFound)
}
