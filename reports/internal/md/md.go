// Package md puts users' text into Markdown so that it stays text.
package md

import (
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
)

// Entities, unlike backslashes, mean the same in every dialect and inside tables.
// A word joiner keeps a CI page from turning @name into a mention. A bare address would become a link that shows its entities.
var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, "&#92;", "`", "&#96;", "*", "&#42;", "_", "&#95;",
	"[", "&#91;", "]", "&#93;", "|", "&#124;", "~", "&#126;", "#", "&#35;", "$", "&#36;", "@", "@&#8288;",
	"://", "&#58;//", "www.", "www&#46;")

// Text makes words one line that holds no markup.
func Text(words string) string { return escaper.Replace(plain.Line(words, 1000)) }

// Row returns a table's row.
func Row(cells ...string) string {
	var row strings.Builder
	for _, cell := range cells {
		row.WriteString("| " + Text(cell) + " ")
	}

	return row.String() + "|\n"
}

// Header returns a table's first two lines.
func Header(titles ...string) string {
	return Row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}

// Block fences content with more backticks than it holds in a row.
func Block(language, content string) string {
	fence := "```"
	for strings.Contains(content, fence) {
		fence += fence[:len(fence)/3]
	}

	return fmt.Sprintf("%s%s\n%s\n%[1]s\n", fence, language, strings.TrimRight(plain.Text(content), "\n"))
}
