package contrail

import (
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxOutput is far above what contrail-status prints for a thousand nodes through Salt.
const MaxOutput = 16 << 20

const mostLines = 200_000

var (
	escapeSequence = regexp.MustCompile(`\x1b(\[[0-9;?]*[A-Za-z]|\][^\a\n]*\a|\([A-Z])`)
	plainSpacing   = strings.NewReplacer(
		"\r\n", "\n", "\r", "\n", "\u00a0", " ", "\x00", "", "\x1a", "", "\ufeff", "", "\u200b", "")
)

// plainText undoes what terminals, Windows and web pages do to output.
func plainText(output []byte) string {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), output); err == nil {
		output = decoded
	}
	return escapeSequence.ReplaceAllString(plainSpacing.Replace(string(output)), "")
}

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(patterns, "|"))
}

// noise is what contrail-status and the tools that carry it print beside the status.
var noise = anyOf(
	`^(?i:warning):`,
	`^DEBUG:`, // -x, and on the next lines its forms before 5.x
	`^(Socket Connection|Timeout) error : `,
	`^supervisor\S*: \[`,
	`^(URL|UVE): \S+ : `,
	`^\S+: (Introspect port not found|NodeStatusUVE not found|(Empty )?ProcessStatus .*NodeStatusUVE|Could not read filename )`,
	`^(Shared c|C)onnection to \S+ closed\.$`,
	`^(?i:vrouter( kernel module| dpdk module)? is present)$`,
	"^([*=_-]{3,}|```\\w*)$",
	`^(\(\S+\) ?)?(\[\S+@[^\]]*\]|\S+@\S+) ?[#$]( .*)?$`, // a prompt
	`^\S*[$#+] .*contrail-status`,
	`^(sudo )?contrail-status( -.*)?$`,
	`^sudo: unable to resolve host`,
	`^Default(ed|ing) container`,
	`^Use 'kubectl describe`,
	`^Executing run on \[`,
	`\.py:\d+: \w+Warning\b`,
	`^(\w+Warning$|warnings\.warn\()`,
)

// trouble is how shells, Python, Docker and Salt say that the status is not all there.
var trouble = regexp.MustCompile(`(?i)traceback|error|exception|not found|no such|denied|refused|cannot|` +
	`timed out|did not (return|respond)|no minions matched|is not running|fatal|failed|inactive|initializing|timeout`)
