// Package words finds the parts of a text that could name a site: addresses, MACs, UUIDs, domains and uncommon words.
package words

import (
	_ "embed"
	"encoding/hex"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Pseudonym starts each word that stands for another.
const Pseudonym = "anon"

//go:embed common.txt
var commonText string

var common = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(commonText) {
		set[word] = true
	}
	return set
})

// IsCommon reports whether any site could use the word, as ctl or storage.
func IsCommon(word string) bool {
	return len(word) == 1 && word[0] < utf8.RuneSelf || common()[strings.ToLower(word)]
}

const octet = `(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`

var (
	word   = regexp.MustCompile(`[\pL\pM]+`)
	dotted = regexp.MustCompile(`[\pL\pM\pN_-]*(?:\.[\pL\pM\pN_-]+)*\.[\pL\pM]{2}[\pL\pM\pN_-]*`)
	mac    = regexp.MustCompile(`(?i)(?:[0-9a-f]{2}:){5}[0-9a-f]{2}|(?:[0-9a-f]{2}-){5}[0-9a-f]{2}|(?:[0-9a-f]{4}\.){2}[0-9a-f]{4}|[0-9a-f]{12}`)
	uuid   = regexp.MustCompile(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}`)
	ipv4   = regexp.MustCompile(`(?:` + octet + `\.){3}` + octet + `|(?:` + octet + `-){3}` + octet + `|(?:` + octet + `_){3}` + octet)
	ipv6   = regexp.MustCompile(`(?i)[0-9a-f]{1,4}(?::[0-9a-f]{0,4}){2,7}(?:(?:\.\d+){3})?`)

	publicDomains = []string{"kubernetes.io", "k8s.io", "openshift.io"}
)

// All returns the runs of letters in a text.
func All(text string) []string { return word.FindAllString(text, -1) }

// Rewriter replaces the parts of texts, and keeps the way that each is written.
type Rewriter struct {
	Address func(netip.Addr) netip.Addr
	MAC     func(net.HardwareAddr) net.HardwareAddr
	// UUID gets and returns 32 digits in lower case.
	UUID func(string) string
	// Word gets the uncommon words, and all words of a domain.
	Word func(string) string
}

// Text rewrites free text.
func (r Rewriter) Text(text string) string {
	return r.around(text, func(rest string) string { return split(dotted, rest, r.domain, r.Words) })
}

// Role is Text for what has dots and no domains, as kubernetes.master.
func (r Rewriter) Role(text string) string { return r.around(text, r.Words) }

// Words rewrites only uncommon words, as in a version, whose numbers are no address.
func (r Rewriter) Words(text string) string {
	return word.ReplaceAllStringFunc(text, func(found string) string {
		if IsCommon(found) {
			return found
		}
		return r.Word(found)
	})
}

// around rewrites UUIDs, MACs and addresses, and leaves what is between them to rest.
func (r Rewriter) around(text string, rest func(string) string) string {
	fours := func(text string) string { return split(ipv4, text, r.ipv4, rest) }
	macs := func(text string) string { return split(mac, text, r.mac, fours) }
	sixes := func(text string) string { return r.aroundIPv6(text, macs) }

	// A part of a UUID or of an IPv6 address can look like a MAC, so they go first.
	return split(uuid, text, r.uuid, sixes)
}

// aroundIPv6 cuts the text only at what is an address, since its pattern also matches MACs.
func (r Rewriter) aroundIPv6(text string, rest func(string) string) string {
	var out strings.Builder

	done := 0

	for _, at := range ipv6.FindAllStringIndex(text, -1) {
		found := text[at[0]:at[1]]
		if !strings.HasSuffix(found, "::") {
			found = strings.TrimSuffix(found, ":")
		}

		address, err := netip.ParseAddr(found)
		if err != nil {
			continue
		}

		out.WriteString(rest(text[done:at[0]]))
		out.WriteString(r.Address(address).String())

		done = at[0] + len(found)
	}

	return out.String() + rest(text[done:])
}

func split(pattern *regexp.Regexp, text string, match, rest func(string) string) string {
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		out.WriteString(rest(text[done:at[0]]))
		out.WriteString(match(text[at[0]:at[1]]))
		done = at[1]
	}
	out.WriteString(rest(text[done:]))
	return out.String()
}

func (r Rewriter) domain(name string) string {
	if slices.ContainsFunc(publicDomains, func(public string) bool { return strings.HasSuffix("."+name, "."+public) }) {
		return r.Words(name)
	}
	host, domain, _ := strings.Cut(name, ".")
	return r.Words(host) + "." + word.ReplaceAllStringFunc(domain, r.Word)
}

func (r Rewriter) ipv4(found string) string {
	separator := string(found[strings.IndexAny(found, ".-_")])
	return strings.ReplaceAll(r.Address(netip.MustParseAddr(strings.ReplaceAll(found, separator, "."))).String(), ".", separator)
}

func (r Rewriter) mac(found string) string {
	bytes, _ := hex.DecodeString(hexDigits(found))

	return respell(found, hex.EncodeToString(r.MAC(bytes)))
}

func (r Rewriter) uuid(found string) string { return respell(found, r.UUID(hexDigits(found))) }

const separators = ":-."

func hexDigits(text string) string {
	groups := strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(separators, c) })

	return strings.ToLower(strings.Join(groups, ""))
}

// respell puts other digits between the separators of a text.
func respell(text, digits string) string {
	written := []byte(text)

	for i, c := range written {
		if strings.IndexByte(separators, c) < 0 {
			written[i] = digits[0]
			digits = digits[1:]
		}
	}

	return string(written)
}
