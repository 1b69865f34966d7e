// Package page is what the HTML pages share: the head, the colours and the helpers of their templates.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/story"
)

var (
	//go:embed page.css
	baseStyle string
	//go:embed page.js
	baseScript string
	//go:embed live.js
	liveScript string
)

// Pages show two states that no result has.
const (
	// Running is for what has not ended, in a run that is still going.
	Running events.Status = "running"
	// Partly is for a step of a rolling group that stopped: it passed in some batches, and never came to the others.
	Partly events.Status = "partly"
)

// The policy lets a page run no script but its own. It fetches nothing, unless "head" is
// told that the page is live: that one asks its server for its own next version.
const frame = `{{define "head"}}<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-%s'; base-uri 'none'
{{- if .}}; connect-src 'self'{{end}}">
<link rel="icon" href="data:,">
<style>{{style}}</style>{{end}}
{{define "theme"}}<button id="theme" type="button" hidden>Light or dark</button>{{end}}
{{define "sign"}}<span class="sign {{class .}}" role="img" aria-label="{{word . | line}}">{{sign .}}</span>{{end}}
{{define "script"}}<p id="stalled" class="tolerated" role="status" hidden>The server does not answer, so this page may be out of date.</p>
<script>{{script}}</script>{{end}}`

// New parses a page's template, which must be sound.
func New(text, style, script string) *template.Template {
	script = baseScript + liveScript + script
	sum := sha256.Sum256([]byte(script))

	helpers := template.FuncMap{
		"style":  func() template.CSS { return template.CSS(baseStyle + style) },
		"script": func() template.JS { return template.JS(script) },
		"line":   func(text string) string { return plain.Line(text, 300) },
		"date":   func(t time.Time) string { return t.UTC().Format("Mon 2 Jan 2006, 15:04 MST") },
		"class":  Class, "word": Word, "sign": Sign, "labels": story.Labels, "caveat": story.Caveat,
		"took": plain.Duration, "seconds": story.Seconds, "count": plain.Count, "href": Href, "bytes": Bytes,
	}

	head := fmt.Sprintf(frame, base64.StdEncoding.EncodeToString(sum[:]))

	return template.Must(template.New("page").Funcs(helpers).Parse(head + text))
}

// Statuses lists the states that a page shows, the worst first.
func Statuses() []events.Status {
	return []events.Status{
		events.Failed, events.Error, events.Interrupted, Running, events.Tolerated, events.Passed, Partly, events.Skipped, events.NotRun,
	}
}

// Class returns the style of a status.
func Class(status events.Status) string {
	if slices.Contains(Statuses(), status) {
		return string(status)
	}

	return string(events.NotRun)
}

// Word is [story.Word] for all of [Statuses].
func Word(status events.Status) string {
	if status == Partly {
		return "ran in part"
	}

	return story.Word(status)
}

// Sign is [story.Sign] for all of [Statuses].
func Sign(status events.Status) string {
	switch status {
	case Running:
		return "▸"
	case Partly:
		return "◐"
	default:
		return story.Sign(status)
	}
}

// RunTitle names a run in a browser's tab, where nights differ only by their labels.
func RunTitle(scenario string, labels map[string]string) string {
	title := plain.Line(scenario, 100)
	if len(labels) == 0 {
		return title
	}

	return title + " (" + plain.Line(strings.Join(story.Labels(labels), ", "), 100) + ")"
}

// Href makes a link of a relative path, whatever characters it holds.
func Href(path string) string { return "./" + (&url.URL{Path: path}).EscapedPath() }

// Anchor names a step's place in its run's report.
func Anchor(id string) string { return "step-" + filename.Safe(id) }

// HostAnchor names the place of a step's tries on one host.
func HostAnchor(id, host string) string { return Anchor(id) + "-on-" + filename.Safe(host) }

// Bytes writes a file's size.
func Bytes(size int64) string {
	if size < 1<<10 {
		return fmt.Sprintf("%d B", size)
	}

	value := float64(size) / 1024
	unit := 0

	for ; value >= 1024 && unit < 2; unit++ {
		value /= 1024
	}

	return fmt.Sprintf("%.1f %ciB", value, "KMG"[unit])
}
