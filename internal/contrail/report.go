// Package contrail reads what Contrail says of its own health, and judges it across nodes.
package contrail

import (
	"regexp"
	"strings"
	"unicode"
)

// The states of a service. Output may hold any other word, which is unhealthy.
const (
	Active       = "active"
	Backup       = "backup"
	Initializing = "initializing"
	Timeout      = "timeout"
	Inactive     = "inactive"
	Failed       = "failed"
)

// The states of problems that no status line spells out.
const (
	Unreadable = "unreadable"
	Missing    = "missing"
)

// Report is one run of contrail-status, or one look at a node's introspect ports.
type Report struct {
	Node string
	// Container is set where a node reports from several containers.
	Container  string
	Services   []Service
	Containers []Container
	// Faults are wrong whatever the other nodes say. Judge fills in their node.
	Faults   []Problem
	Warnings []string
}

// Service is one status line.
type Service struct {
	// Section is the heading above the line, in lower case and without "Contrail".
	Section string
	Name    string
	State   string
	Reason  string
	// supervised marks a line from supervisord, which puts no colon after the name.
	supervised bool
	// padded marks a line as only 4.x prints it, and unpadded one that then means "not installed".
	padded, unpadded bool
}

// Container is a row of the table that 5.x and later print first.
type Container struct {
	Pod     string
	Service string
	State   string
	Status  string
}

// Silent returns the report of a node that gave no status.
func Silent(node, container, reason string) Report {
	report := Report{Node: node, Container: container}
	report.unreadable(reason)
	return report
}

func (r *Report) unreadable(reason string) {
	r.fault(Problem{State: Unreadable, Reason: Excerpt(reason)})
}

// Garbage repeats without end, and the first few lines of it tell all.
const mostNotes = 10

func (r *Report) fault(problem Problem) {
	if len(r.Faults) < mostNotes {
		r.Faults = append(r.Faults, problem)
	}
}

func (r *Report) warn(message string) {
	if len(r.Warnings) < mostNotes {
		r.Warnings = append(r.Warnings, Excerpt(message))
	}
}

func (r *Report) hasStatus() bool { return len(r.Services)+len(r.Containers) > 0 }

const longestExcerpt = 300

// A piece of `--format json` that lost its start would bring a container's environment along.
var credential = regexp.MustCompile(`(?i)((?:pass|token|secret|key)\w*=).*`)

// Excerpt makes text from a node fit for one line of a message.
func Excerpt(text string) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	text = credential.ReplaceAllString(text, "${1}***")
	if len(text) > longestExcerpt { // the cause is at the end of a chain of wrapped errors
		text = text[:longestExcerpt/2] + " … " + text[len(text)-longestExcerpt/2:]
	}
	return strings.ToValidUTF8(text, "?")
}
