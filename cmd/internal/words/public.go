package words

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"
)

// labelsText holds patterns of label keys that public software sets, and which so name no site.
// It lists keys and not domains, since sites add keys of their own under public domains.
//
//go:embed labels.txt
var labelsText string

var publicLabels = sync.OnceValue(func() *regexp.Regexp {
	patterns := strings.Fields(regexp.QuoteMeta(labelsText))

	return regexp.MustCompile(`^(` + strings.ReplaceAll(strings.Join(patterns, "|"), `\*`, `[\w.-]*`) + `)$`)
})

// IsPublicLabel reports whether a label's or taint's key is one that public software sets, as nvidia.com/gpu.present.
func IsPublicLabel(key string) bool { return publicLabels().MatchString(key) }

// HasPublicValue reports whether a label's value is a product's name, as Tesla-T4.
func HasPublicValue(key string) bool {
	switch key {
	case "nvidia.com/gpu.product", "nvidia.com/gpu.family", "nvidia.com/mig.strategy", "amd.com/gpu.product-name", "amd.com/gpu.family",
		"feature.node.kubernetes.io/cpu-model.vendor_id":
		return true
	default:
		return false
	}
}
