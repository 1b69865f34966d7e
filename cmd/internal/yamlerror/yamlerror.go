// Package yamlerror words the errors of YAML parsers for files that may hold passwords.
package yamlerror

import (
	"regexp"
	"strings"
)

// quoting matches the errors that go on to quote the file. An unquoted password that starts with * is an unknown anchor.
var quoting = regexp.MustCompile(`(?s)(unknown anchor|invalid map key|unsupported map key|cannot decode).*`)

// Text returns what the error says, less any text of the file.
func Text(err error) string {
	return quoting.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "$1")
}
