// Package diag collects what is wrong with a user's files, so that all of it is told at once.
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Position is a line of a source template.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Severity says what a problem stops.
type Severity int

const (
	// Warning stops only `check --strict`.
	Warning Severity = iota
	// BlocksRun is for a file that is sound but cannot run here, such as for an unset password.
	BlocksRun
	// Error stops every command.
	Error
)

// Problem is one thing that is wrong at one place.
type Problem struct {
	Position
	Severity Severity
	Message  string
	// includers names the lines that include the file.
	includers string
}

func (p Problem) String() string {
	message := p.Message
	if p.Severity != Error {
		message = "warning: " + message
	} else if p.includers != "" {
		message += " (included at " + p.includers + ")"
	}
	if p.File == "" {
		return message
	}
	return p.Position.String() + ": " + message
}

// A template loop can repeat a mistake without end, and nobody reads more than this.
const mostPerSeverity = 200

// List is a set of problems. It is an error when it holds one of severity Error.
type List struct {
	problems []Problem
	seen     map[Problem]bool
	counts   [Error + 1]int
	// includers leads to the file that is being read, from the top.
	includers []Position
}

// Add records a problem once.
func (l *List) Add(severity Severity, at Position, format string, args ...any) {
	if l.Full(severity) {
		return
	}
	problem := Problem{Position: at, Severity: severity, Message: fmt.Sprintf(format, args...)}
	if l.seen[problem] {
		return
	}
	if l.seen == nil {
		l.seen = map[Problem]bool{}
	}
	l.seen[problem] = true
	problem.includers = l.includersOf(at) // a file that is included twice has its mistake once
	l.counts[severity]++
	l.problems = append(l.problems, problem)
}

// Errorf records an error.
func (l *List) Errorf(at Position, format string, args ...any) { l.Add(Error, at, format, args...) }

// Warnf records a warning.
func (l *List) Warnf(at Position, format string, args ...any) { l.Add(Warning, at, format, args...) }

// Full reports whether further problems of this severity are dropped.
func (l *List) Full(severity Severity) bool { return l.counts[severity] >= mostPerSeverity }

// Count returns how many problems are at least this severe.
func (l *List) Count(atLeast Severity) int {
	total := 0
	for _, count := range l.counts[atLeast:] {
		total += count
	}
	return total
}

// Escalate turns every problem that is at least this severe into an error.
func (l *List) Escalate(atLeast Severity) {
	for i, problem := range l.problems {
		if problem.Severity >= atLeast {
			l.counts[problem.Severity]--
			l.counts[Error]++
			l.problems[i].Severity = Error
		}
	}
}

// All returns the problems by file and line.
func (l *List) All() []Problem {
	sorted := slices.Clone(l.problems)
	slices.SortStableFunc(sorted, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return sorted
}

// Err returns the list if it holds an error, else nil.
func (l *List) Err() error {
	if l.counts[Error] == 0 {
		return nil
	}
	return l
}

func (l *List) Error() string {
	lines := make([]string, 0, len(l.problems)+1)
	for _, problem := range l.All() {
		lines = append(lines, problem.String())
	}
	if l.Full(Error) || l.Full(Warning) {
		lines = append(lines, fmt.Sprintf("only the first %d errors and warnings are shown", mostPerSeverity))
	}
	return strings.Join(lines, "\n")
}
