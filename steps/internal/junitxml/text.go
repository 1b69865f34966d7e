package junitxml

import (
	"cmp"
	"encoding/xml"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
)

const (
	longestName     = 500
	longestHeadline = 200
	longestTrace    = 4 << 10
	// Past this, a case gets only its headline, so that a suite in which all fails is no burden.
	mostTraceBytes = 2 << 20
	// escapeSign stands for ESC while XML is parsed, so that colour codes can then be dropped whole.
	escapeSign = '␛'
)

// newDecoder takes the raw output that suites paste into their reports, though XML forbids control characters.
func newDecoder(from io.Reader) *xml.Decoder {
	legal := runes.Map(func(r rune) rune {
		switch {
		case r == '\x1b':
			return escapeSign
		case r < ' ' && r != '\t' && r != '\n' && r != '\r', r == 0xfffe, r == 0xffff:
			return utf8.RuneError
		default:
			return r
		}
	})

	decoder := xml.NewDecoder(transform.NewReader(from, transform.Chain(unicode.BOMOverride(transform.Nop), legal)))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }

	return decoder
}

// text returns what a reader would see, masked.
func (r *Reader) text(raw string) string {
	return strings.TrimSpace(plain.Text(r.Mask(strings.ReplaceAll(raw, string(escapeSign), "\x1b"))))
}

func (r *Reader) line(raw string, longest int) string { return oneLine(r.text(raw), longest) }

func oneLine(text string, longest int) string {
	return plain.Line(text[:min(len(text), longestTrace)], longest)
}

// name leaves most names as they are. The journal masks those.
func (r *Reader) name(raw string) string {
	if len(raw) <= longestName && !strings.ContainsAny(raw, "\r\n\t"+string(escapeSign)) {
		return raw
	}

	return r.line(raw, longestName)
}

// message is one line that says what happened, and under it the trace of a failure.
func (r *Reader) message(status events.Status, summary, trace string) string {
	summary = r.text(summary)
	keepsTrace := status.Bad() && r.traceBytes < mostTraceBytes

	if !keepsTrace && !isEmpty(summary) && !isVague(summary) {
		return oneLine(summary, longestHeadline)
	}

	trace = cmp.Or(r.text(trace), summary)
	first := oneLine(headline(summary, trace), longestHeadline)

	if !keepsTrace || trace == first {
		return first
	}

	if len(trace) > longestTrace {
		// Java and Go put the cause at the top, and Python at the bottom.
		trace = strings.ToValidUTF8(trace[:longestTrace/2]+"\n…\n"+trace[len(trace)-longestTrace/2:], "")
	}

	r.traceBytes += len(trace)

	return first + "\n" + trace
}

var (
	// These summaries say no more than the status does, and these little more.
	emptySummaries = []string{"", "failed", "skipped"}
	vagueSummaries = []string{"build error", "runtime error", "collection failure", "collection skipped"}

	// pythonError matches the line that ends a traceback, as Python and as pytest print it.
	pythonError = regexp.MustCompile(`(?m)Traceback \(most recent call last\):\n(?:[ \t].*\n|\n)*(\S.*)|^E {3}(\S.*)`)
)

func isEmpty(summary string) bool { return slices.Contains(emptySummaries, strings.ToLower(summary)) }
func isVague(summary string) bool { return slices.Contains(vagueSummaries, strings.ToLower(summary)) }

func headline(summary, trace string) string {
	if !isEmpty(summary) && !isVague(summary) || trace == summary {
		return summary
	}

	if matches := pythonError.FindAllStringSubmatch(trace, -1); matches != nil {
		last := matches[len(matches)-1]
		trace = last[1] + last[2]
	}

	if isVague(summary) {
		return summary + ": " + trace
	}

	return trace
}
