package cause

import (
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/seatrial/seatrial/internal/events"
)

// Hosts is the names of a run's hosts, which a signature leaves out.
type Hosts map[string]bool

// HostsOf returns the hosts that a run was planned on or has used.
func HostsOf(state *events.State) Hosts {
	hosts := Hosts{}

	if topology := state.Run.Topology; topology != nil {
		for _, host := range topology.Hosts {
			hosts.Add(host.Name)
		}
	}

	for _, step := range state.Steps {
		for _, name := range step.Hosts {
			hosts.Add(name)
		}
	}

	return hosts
}

// Add takes a name without its domain.
func (h Hosts) Add(name string) {
	short, _, _ := strings.Cut(name, ".")
	h[strings.ToLower(short)] = true
}

func (h Hosts) sign(clue events.Clue) string {
	sum := sha256.Sum256([]byte(h.Normalize(clue.Context) + "\n" + h.Normalize(clue.Line)))

	return hex.EncodeToString(sum[:6])
}

// firstEphemeralPort is the lowest that Linux hands out to whoever asks for any.
const firstEphemeralPort = 32768

// volatile is what differs between two occurrences of one fault, besides hosts, addresses and numbers.
var volatile = []struct {
	pattern *regexp.Regexp
	instead string
}{
	{regexp.MustCompile(`^(fatal|failed): \[[^\]]*\]|^\S+ \| (FAILED|UNREACHABLE)!`), "$1$2"},
	{regexp.MustCompile(`(exited with \d+);.*`), "$1"},
	// A check of traffic names the hosts that a fault strikes, in words that change with their number.
	{regexp.MustCompile(`(small packets|\d+ bytes) pass and \d+( bytes)? do not; at that size .*`), "large packets are lost"},
	{regexp.MustCompile(`(: |; at that size )(no host reaches any other|the hosts are split in two|nothing reaches|nothing is reached from|\S+ does not reach|\S+ and \S+ do not reach).*`), "${1}packets are lost"},
	{regexp.MustCompile(`(expected to be blocked), but .* can be reached from .*`), "$1"},
	{regexp.MustCompile(`\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b,?|\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b`), ""},
	{regexp.MustCompile(`(?i)\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b([0-9a-f]{2}:){5}[0-9a-f]{2}\b|\b0x[0-9a-f]+\b`), "#"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.,]*(Z|[+-][\d:]+)?|\b\d\d?:\d\d:\d\d[\d.,]*`), "#"},
	{regexp.MustCompile(`(/tmp/)[^/\s'":]*(tmp|\d)[^/\s'":]*|\b(tmp\.?|ansible-tmp-|apt-dpkg-install-)[\w-]{6,}`), "$1#"},
	// Kubernetes makes the ends of names of these characters.
	{regexp.MustCompile(`(-[b-df-hj-np-tv-xz24-9]{5,10})?-[b-df-hj-np-tv-xz24-9]{5}\b`), "-#"},
	{regexp.MustCompile(`\b(\d+(\.\d+)?(h|m|s|ms|us|µs|ns|min))+\b|\b\d+(\.\d+)? ?([kKMGT]i?B?|B)\b`), "#"},
}

var (
	address = regexp.MustCompile(`\[[0-9a-fA-F:]+\](:\d+)?|\b\d+\.\d+\.\d+\.\d+(:\d+)?|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]+`)
	name    = regexp.MustCompile(`[\pL\d][\pL\d_-]*`)
	// token is a number that names a kind of fault, with what says so, or else a word.
	token = regexp.MustCompile(`(?i)(\b(code|status|errno|error|signal|rc|port|http|exited with|found|returned)[ =:]+\d{1,5}\b)|[\pL\d]+`)
	// numbers makes one of a version, a date or a place in a file, and drops the plural after a count.
	numbers = regexp.MustCompile(`#(?:[ .:,/~+_-]*#)*(?:( \pL+?)s?\b)?`)
)

// Normalize returns a line without its times, ids, addresses, host names and counts.
func (h Hosts) Normalize(line string) string {
	line = withoutStamp(line[:min(len(line), widestLine)])
	line = address.ReplaceAllStringFunc(line, hideAddress)

	for _, part := range volatile {
		line = part.pattern.ReplaceAllString(line, part.instead)
	}

	line = name.ReplaceAllStringFunc(line, h.hideHost)
	line = hostList.ReplaceAllString(line, "@")
	line = token.ReplaceAllStringFunc(line, hideNumber)
	line = strings.Join(strings.Fields(line), " ")

	return numbers.ReplaceAllString(line, "#$1")
}

// hideAddress keeps the port of a service, since that says which one failed.
func hideAddress(text string) string {
	if _, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return "@"
	}

	withPort, err := netip.ParseAddrPort(text)
	if err != nil {
		return text
	}

	if withPort.Port() >= firstEphemeralPort {
		return "@"
	}

	return "@ port " + strconv.Itoa(int(withPort.Port()))
}

// hideHost also finds a host at the end of a name, as in that of a static pod.
func (h Hosts) hideHost(word string) string {
	for rest, more := word, true; more; _, rest, more = strings.Cut(rest, "-") {
		if h[strings.ToLower(rest)] {
			return strings.TrimSuffix(word, rest) + "@"
		}
	}

	return word
}

var (
	longNumber = regexp.MustCompile(`\d{3,}|^v?\d+$`)
	hexID      = regexp.MustCompile(`^[0-9a-f]{7,}$`)
)

// hideNumber keeps the short numbers in names, such as eth1 and python3.
func hideNumber(word string) string {
	isCode := strings.ContainsAny(word, " =:")
	hasDigit := strings.ContainsFunc(word, unicode.IsDigit)

	switch {
	case isEphemeralPort(word):
		return "port #"
	case isCode || !hasDigit:
		return word
	case hexID.MatchString(word):
		return "#"
	default:
		return longNumber.ReplaceAllString(word, "#")
	}
}

func isEphemeralPort(code string) bool {
	digits, isPort := strings.CutPrefix(strings.ToLower(code), "port")
	number, _ := strconv.Atoi(strings.TrimLeft(digits, " =:"))

	return isPort && number >= firstEphemeralPort
}

// hostList is any number of hosts or addresses, once their names are hidden.
var hostList = regexp.MustCompile(`@(, @)*( and (@|\d+ more))?`)
