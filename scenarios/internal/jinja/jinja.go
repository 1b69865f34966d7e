// Package jinja renders a stated subset of Jinja2 3.1 with its default settings.
//
// Templates become root commands, so the rule throughout is: what is accepted
// renders exactly as Jinja2 would, and all else is an error with a position.
// docs/templates.md states the subset and the limits.
package jinja

import "fmt"

// Pos is a line of a template.
type Pos struct {
	File string
	Line int
}

// Error is a fault at a line of a template.
type Error struct {
	Pos Pos
	Msg string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.Pos.File, e.Pos.Line, e.Msg) }

// Func is a function that templates can call. Arguments and the result are the
// plain values that Options.Globals lists; an undefined argument arrives as nil.
// If the function then fails, it is called once more with an opaque value in that
// place; if it returns this value, as it would a default, the result is undefined.
type Func func(args []any, kwargs map[string]any) (any, error)

// Options is what a template can reach.
type Options struct {
	// Load finds the template for an import or include; from is the id of the one
	// that asks. An error that wraps fs.ErrNotExist means "not found".
	Load func(name, from string) (id, text string, err error)
	// Globals holds nil, bool, int, float64, string, []any, *Dict and Func values.
	// Templates get a deep copy, and see it in imported files too.
	Globals map[string]any
}

// Output is a rendered template.
type Output struct {
	Text string
	// Lines[i] is the template line that produced output line i+1.
	Lines []Pos
	// Undefined lists each place where an undefined value was silently used:
	// printed, concatenated or iterated, but not only tested or given a default.
	Undefined []Error
	// Wanted has the names that the templates would take from outside, also in a branch that was not taken.
	Wanted map[string]bool
}
