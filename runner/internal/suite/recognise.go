package suite

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/seatrial/seatrial/internal/smallfile"
	"github.com/seatrial/seatrial/internal/suggest"
)

const (
	// largestYAML is above the loader's limit, so that it is the loader that refuses a large scenario.
	largestYAML = 64 << 20
	// largestOther bounds what is read of a file that is not run, only to name it well.
	largestOther = 1 << 20
)

var (
	stepKeys = []string{"steps", "verify"}

	stepsInFirstColumn = regexp.MustCompile(`(?m)^["']?(steps|verify)["']? *:`)
	// indentedKey finds keys where Jinja or a slip keeps the text from being YAML.
	indentedKey   = regexp.MustCompile(`(?m)^([ \t]*)["']?(\w+)["']? *:`)
	stepsAnywhere = regexp.MustCompile(`(?m)(^|[{,])\s*["']?(steps|verify|Feature)["']?\s*:`)
)

// isScenario reports whether a YAML file is meant to be run, however it is laid out and even if it is unsound.
func isScenario(path string, hasSteps func(path string) bool) bool {
	text, err := smallfile.Text(path, largestYAML)
	if err != nil {
		return true // so that it fails the suite and is not missed
	}

	if stepsInFirstColumn.MatchString(text) || keysOfScenario(topKeys(text)) {
		return true
	}

	isTemplate := strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")

	return isTemplate && hasSteps(path)
}

func topKeys(text string) []string {
	var keys []string
	var top map[string]yaml.Node

	if len(text) <= largestOther && yaml.Unmarshal([]byte(text), &top) == nil {
		for key := range top {
			keys = append(keys, key)
		}
		return keys
	}

	// The top is as deep as the first key.
	matches := indentedKey.FindAllStringSubmatch(text[:min(len(text), largestOther)], -1)
	for _, match := range matches {
		if match[1] == matches[0][1] {
			keys = append(keys, match[2])
		}
	}

	return keys
}

// keysOfScenario also takes a misspelt steps or verify, where another key shows what the file is.
func keysOfScenario(keys []string) bool {
	hasVersion := slices.Contains(keys, "version")
	hasUnderlay := slices.Contains(keys, "underlay")

	return slices.ContainsFunc(keys, func(key string) bool {
		if slices.Contains(stepKeys, key) {
			return hasVersion || hasUnderlay
		}
		return hasUnderlay && suggest.Nearest(key, stepKeys) != ""
	})
}

// looksRunnable is a guess, for a file that is only to be named.
func looksRunnable(path string) bool {
	text, err := smallfile.Text(path, largestOther)

	return err == nil && stepsAnywhere.MatchString(text)
}
