package topology

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	bareWord = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_./-]*$`)
	yamlWord = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// escape makes one line with no opening brace, so that neither Jinja nor YAML
// finds anything in it. Between double quotes YAML reads it back as the text.
func escape(text string) string {
	// No file of ours may hold a NUL.
	quoted := strconv.Quote(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD"))
	return strings.ReplaceAll(quoted[1:len(quoted)-1], "{", `\x7b`)
}

// scalar writes text that every YAML reader takes as that text.
func scalar(text string) string {
	if bareWord.MatchString(text) && !yamlWord.MatchString(text) {
		return text
	}
	return `"` + escape(text) + `"`
}

func list[T any](items []T, write func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// Size writes bytes as whole GiB, or else as MiB, rounded up.
func Size(bytes int64) string {
	if bytes > 0 && bytes%(1<<30) == 0 {
		return fmt.Sprintf("%dGiB", bytes>>30)
	}
	return fmt.Sprintf("%dMiB", (bytes+1<<20-1)>>20)
}

// fields is the entries of a mapping, each as "key: value".
type fields []string

func (f *fields) add(known bool, key string, value any) {
	if known {
		*f = append(*f, fmt.Sprintf("%s: %v", key, value))
	}
}

func (f fields) String() string { return "{" + strings.Join(f, ", ") + "}" }

// Scalar and Escape are for other writers of underlay files.
func Scalar(text string) string { return scalar(text) }

// Escape makes text safe for a comment.
func Escape(text string) string { return escape(text) }
