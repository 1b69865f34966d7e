package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// longestText bounds a step's text in the journal, in bytes.
const longestText = 8 << 10

var (
	// scriptKeys hold a script, which a step's default description shows too.
	scriptKeys = []string{"cmd", "local"}
	// setting is a number, a length of time or a switch.
	setting = regexp.MustCompile(`^(true|false|\d{1,5}(\.\d+)?(%|ms|s|m|h)?)$`)
)

// text writes what an action does, so that two runs can be compared. A config may hold what must reach no run's
// folder, such as a Secret or a header. So besides scripts and settings, only what the action's summary has is shown.
func (p *Plan) text(node *Node) string {
	if node.Group {
		return ""
	}

	writer := textWriter{plan: p, summary: node.Action.Summary(), lines: map[string]string{}}

	for _, layer := range node.config {
		writer.add(node.Kind.Key, layer.value.Plain(), 0)
	}

	var text strings.Builder

	for _, key := range slices.Sorted(maps.Keys(writer.lines)) {
		text.WriteString(field(key, writer.lines[key]))
	}

	text.WriteString(field("hosts", node.Hosts.String()))

	for _, condition := range node.Conditions {
		text.WriteString(field("when", p.Secrets.String(condition.When)))
	}

	if node.SkipFail {
		text.WriteString(field("skip_fail", "true"))
	}

	if text.Len() > longestText {
		return strings.ToValidUTF8(text.String()[:longestText], "") + "…\n"
	}

	return text.String()
}

func field(key, value string) string {
	value = strings.TrimRight(value, "\n")

	switch {
	case value == "":
		return ""
	case strings.Contains(value, "\n"):
		return key + ": |\n  " + strings.ReplaceAll(value, "\n", "\n  ") + "\n"
	default:
		return key + ": " + value + "\n"
	}
}

type textWriter struct {
	plan    *Plan
	summary string
	lines   map[string]string
}

func (w textWriter) add(key string, value any, depth int) {
	if mapping, isMapping := value.(map[string]any); isMapping && depth == 0 {
		for name, inner := range mapping {
			w.add(name, inner, depth+1)
		}

		return
	}

	text, isText := value.(string)
	isShown := isText && (slices.Contains(scriptKeys, key) || setting.MatchString(text) || strings.Contains(w.summary, text))

	if isShown {
		w.lines[key] = w.plan.Secrets.String(text)

		return
	}

	// Like a digest, this is too short to confirm a guess.
	encoded, _ := json.Marshal(value) // it holds only text, lists and maps
	sum := sha256.Sum256([]byte(w.plan.Secrets.String(string(encoded))))

	w.lines[key] = fmt.Sprintf("(not recorded, %x)", sum[:2])
}
