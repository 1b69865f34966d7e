package gate

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/internal/md"
)

// WriteJSON writes the verdict for programs.
func (v *Verdict) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")

	return encoder.Encode(v)
}

// WriteText writes each reason under its requirement, and then the verdict.
func (v *Verdict) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	heading := ""

	for _, reason := range v.Reasons {
		if reason.heading() != heading {
			heading = reason.heading()
			fmt.Fprintln(out, heading)
		}

		fmt.Fprintf(out, "  %-6s  %s\n", reason.word(), strings.TrimPrefix(plain.Line(reason.Run, 200)+": "+reason.Message, ": "))
	}

	fmt.Fprintf(out, "\ngate: %s\n", v.outcome())

	return out.Flush()
}

// WriteMarkdown writes the verdict, and then a table of reasons for each requirement.
func (v *Verdict) WriteMarkdown(w io.Writer) error {
	out := bufio.NewWriter(w)
	heading := ""

	sign := "✕"
	if v.Passed {
		sign = "✓"
	}

	fmt.Fprintf(out, "## %s Gate: %s\n", sign, v.outcome())

	for _, reason := range v.Reasons {
		if reason.heading() != heading {
			heading = reason.heading()
			fmt.Fprintf(out, "\n**%s**\n\n%s", md.Text(heading), md.Header("", "Run", "Reason"))
		}

		fmt.Fprint(out, md.Row(reason.word(), reason.Run, reason.Message))
	}

	return out.Flush()
}

func (v *Verdict) outcome() string {
	blocking := 0
	warnings := 0

	for _, reason := range v.Reasons {
		if reason.Blocks {
			blocking++
		} else if reason.Kind == mixedKind {
			warnings++
		}
	}

	switch {
	case !v.Passed:
		return "blocked for " + plain.Count(blocking, "reason")
	case warnings > 0:
		return "passed, with " + plain.Count(warnings, "warning")
	default:
		return "passed"
	}
}

func (r Reason) heading() string {
	switch {
	case r.Kind == "same" || r.Kind == mixedKind:
		return "All judged runs"
	case r.Requirement == "":
		return "The folder"
	case r.Variant != "":
		return r.Requirement + ", the cell " + plain.Line(r.Variant, 200)
	default:
		return r.Requirement
	}
}

func (r Reason) word() string {
	switch {
	case r.Blocks:
		return "BLOCKS"
	case r.Kind == "passed":
		return "ok"
	case r.Kind == mixedKind:
		return "warn"
	default:
		return "note"
	}
}
