// Package topology holds a captured site, and writes it as an underlay file.
package topology

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/scenarios"
)

// Site is what a capture found. What is not known is zero.
type Site struct {
	Networks []scenarios.Network
	Hosts    []scenarios.Host
	// Unread is what could not be read or was left out, and Shrunk what was changed to fit.
	Unread, Shrunk []Note
	// Disputed is what the sources disagree on.
	Disputed []Note
	// OfSandbox is set where the hosts that were read are a sandbox lab's.
	OfSandbox bool
}

// Note is a remark for the reader of a capture.
type Note struct {
	// Host is empty for a remark on the whole site.
	Host string
	// Text is our own words. All that comes from the site goes into Items, where it can be anonymized.
	Text  string
	Items []string
}

// Lines returns a line for each remark, with all the hosts that it is made of.
func Lines(notes []Note) []string {
	return group(notes, func(n Note) string { return n.Text + "\x00" + strings.Join(n.Items, "\x00") }, 1<<30)
}

// Summary is a shorter Lines, for a terminal.
func Summary(notes []Note) []string {
	return group(notes, func(n Note) string {
		if n.Host == "" {
			return n.Text + "\x00" + strings.Join(n.Items, "\x00")
		}
		return n.Text
	}, 4)
}

func group(notes []Note, key func(Note) string, few int) []string {
	type remark struct {
		text         string
		hosts, items []string
	}
	var remarks []*remark
	byKey := map[string]*remark{}
	for _, note := range notes {
		r := byKey[key(note)]
		if r == nil {
			r = &remark{text: note.Text}
			byKey[key(note)], remarks = r, append(remarks, r)
		}
		if note.Host != "" && !slices.Contains(r.hosts, note.Host) {
			r.hosts = append(r.hosts, note.Host)
		}
		for _, item := range note.Items {
			if !slices.Contains(r.items, item) {
				r.items = append(r.items, item)
			}
		}
	}
	lines := make([]string, len(remarks))
	for i, r := range remarks {
		parts := []string{plain.Some(r.hosts, few), r.text, plain.Some(r.items, few)}
		lines[i] = escape(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
	}
	return lines
}
