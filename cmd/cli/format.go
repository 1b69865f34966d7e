package cli

import (
	"io"

	"github.com/spf13/cobra"
)

// printable is an answer that can be printed in each format.
type printable interface {
	WriteText(w io.Writer) error
	WriteJSON(w io.Writer) error
	WriteMarkdown(w io.Writer) error
}

// outputFormat is the choice between text, JSON and Markdown.
type outputFormat struct{ json, markdown bool }

func (f *outputFormat) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	cmd.Flags().BoolVar(&f.markdown, "markdown", false, "print Markdown, for a CI page or a chat")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
}

func (f *outputFormat) write(w io.Writer, answer printable) error {
	switch {
	case f.json:
		return answer.WriteJSON(w)
	case f.markdown:
		return answer.WriteMarkdown(w)
	default:
		return answer.WriteText(w)
	}
}
