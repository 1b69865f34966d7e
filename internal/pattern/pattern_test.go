package pattern_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/pattern"
)

func TestWhichPatternsMatchAnything(t *testing.T) {
	for _, text := range []string{"", ".*", "^.*$", "ok|", "(ready)?", `\d*`, "^", "$", " *"} {
		assert.True(t, pattern.MatchesAnything(regexp.MustCompile("(?m)"+text)), text)
	}

	for _, text := range []string{".", "^$", `\A\z`, `^\s*$`, `^\d*$`, "^[^E]*$", "^(ok)?$", "^.{0,1000}$", "ok"} {
		assert.False(t, pattern.MatchesAnything(regexp.MustCompile("(?m)"+text)), text)
	}
}

func TestWhichPatternsNameTheUnseen(t *testing.T) {
	for text, names := range map[string]bool{`\x1b\[32m`: true, `ok\r?$`: true, `a\x00b`: true, `a\nb\t`: false, `\s[^a].`: false} {
		assert.Equal(t, names, pattern.NamesUnseen(regexp.MustCompile(text)), text)
	}
}
