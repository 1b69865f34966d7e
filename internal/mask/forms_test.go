package mask_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/fixtures/seeded"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/sh"
)

func setOf(secrets ...string) *mask.Set {
	set := &mask.Set{}
	for _, secret := range secrets {
		set.Add(secret)
	}

	return set
}

func inChunks(t require.TestingT, set *mask.Set, text string, size int) string {
	var out strings.Builder
	w := set.Writer(&out)

	for chunk := range slices.Chunk([]byte(text), size) {
		_, err := w.Write(chunk)
		require.NoError(t, err)
	}
	require.NoError(t, w.Flush())

	return out.String()
}

func asJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// quotings leave letters as they are, so that a secret's letters show where masking has missed it.
var quotings = []func(string) string{
	func(text string) string { return text },
	func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	func(text string) string { return strings.ReplaceAll(text, "'", "''") },
	func(text string) string { return strings.ReplaceAll(url.PathEscape(text), "%2F", "/") },
	func(text string) string { return asJSON(asJSON(text)) },
	func(text string) string { return strconv.QuoteToASCII(sh.Quote(text)) },
	func(text string) string { return sh.Quote(sh.Quote(text)) },
	asJSON, sh.Quote, strconv.Quote, strconv.QuoteToASCII, url.QueryEscape, url.PathEscape, html.EscapeString,
}

// drawSecret gives letters that no escape holds, among characters that need one.
func drawSecret(t *rapid.T) string {
	pieces := []string{"Q", "Z", "W", "$", "'", `"`, `\`, "%", "%41", `\n`, "&", "&lt;", "+", " ", "/", "<", "\n", "\t", "é", "😀", "\x01"}
	piece := rapid.SampledFrom(pieces)

	before := rapid.SliceOfN(piece, 0, 5).Draw(t, "before")
	after := rapid.SliceOfN(piece, 0, 5).Draw(t, "after")

	return strings.TrimSpace(strings.Join(before, "") + "QZ" + strings.Join(after, ""))
}

// drawColours puts what a reader does not see between some characters of text.
func drawColours(t *rapid.T, text string) string {
	unseen := rapid.SampledFrom([]string{"", "", "", "\x1b[01;31m\x1b[K", "\x1b(B\x1b[m", "\x1b]8;;http://x\a", "\x00", "\u0085"})

	var coloured strings.Builder
	for _, r := range text {
		coloured.WriteRune(r)
		coloured.WriteString(unseen.Draw(t, "unseen"))
	}

	return coloured.String()
}

func TestNoQuotingColourOrChunkShowsASecret(t *testing.T) {
	seeded.Check(t, 3000, func(t *rapid.T) {
		secret := drawSecret(t)
		set := setOf(drawSecret(t), secret, drawSecret(t))
		quote := rapid.SampledFrom(quotings).Draw(t, "quoting")
		text := "before: " + drawColours(t, quote(secret)) + " :after"

		masked := set.String(text)
		require.NotRegexp(t, "[QZW]", masked)
		require.Regexp(t, `(?s)^before: .*\*\*\*.* :after$`, masked)
		require.Equal(t, masked, inChunks(t, set, text, rapid.IntRange(1, 9).Draw(t, "chunk")))
	})
}

func TestBase64IsHiddenHoweverItIsWrapped(t *testing.T) {
	seeded.Check(t, 1000, func(t *rapid.T) {
		secret := rapid.StringMatching(`[!-~]{9,60}`).Draw(t, "secret")
		before := rapid.StringMatching(`[a-z]{0,9}`).Draw(t, "before")
		after := rapid.StringMatching(`[a-z]{0,9}`).Draw(t, "after")
		encoding := rapid.SampledFrom([]*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding}).Draw(t, "encoding")
		lineEnd := rapid.SampledFrom([]string{"\n", "\r\n", "\n    ", `\n`, `\r\n`}).Draw(t, "line end")

		encoded := encoding.AppendEncode(nil, []byte(before+secret+after))
		lines := slices.Collect(slices.Chunk(encoded, rapid.IntRange(1, 76).Draw(t, "width")))
		text := drawColours(t, string(bytes.Join(lines, []byte(lineEnd))))

		masked := inChunks(t, setOf(secret), text, rapid.IntRange(1, 99).Draw(t, "chunk"))
		require.Equal(t, setOf(secret).String(text), masked)

		// What is left encodes the neighbours: a shared character at each edge, and padding.
		left := strings.NewReplacer(`\n`, "", `\r`, "", "\n", "", " ", "", "*", "", "=", "").Replace(plain.Text(masked))
		require.LessOrEqual(t, len(left), len(before+after)*4/3+3, masked)
	})
}

func TestWhatRealShellsPrintIsHidden(t *testing.T) {
	const script = `export -p | grep -A1 ' P='; set | grep -A1 ^P=; printf '%q\n' "$P"; (set -x; : "$P" "a=$P"); echo "$P" | grep --color=always Z; true`

	for _, shell := range []string{"bash", "sh"} {
		_, err := exec.LookPath(shell)
		if err != nil {
			t.Skip(err)
		}

		for _, locale := range []string{"C", "C.UTF-8"} {
			for _, secret := range []string{`QZ7$q9/Zk@QZ`, "QZ'a\"b`c\\d QZ", "QZ\tclé\nQZ!", `$QZ#~{a,b}\`} {
				command := exec.CommandContext(t.Context(), shell, "-c", script)
				command.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=" + locale, "P=" + secret}
				command.Dir = "/"

				printed, err := command.CombinedOutput()
				require.NoError(t, err)
				require.Contains(t, string(printed), "QZ")
				assert.NotContains(t, setOf(secret).String(string(printed)), "Q", "%s in %s", shell, locale)
			}
		}
	}
}

func TestASecretInsideAnEscapeSequenceIsHidden(t *testing.T) {
	assert.Equal(t, "\x1b]0;***\a \x1b***", setOf("hunter22").String("\x1b]0;hunter22\a \x1bhunter22"))
}

func TestTextWithoutASecretIsUnchanged(t *testing.T) {
	const text = "hunter2 \x1b[31mhunter\x1b[0m 22 hunter\n22 100% a\\b &amp; \"hunter\" \xff\x00 hunt"

	assert.Equal(t, text, inChunks(t, setOf("hunter22"), text, 3))
}

func TestAShortSecretIsHiddenInItsOwnBase64(t *testing.T) {
	assert.Equal(t, "*** ***", setOf("r00t").String("cjAwdA== cjAwdAo="))
}

func TestLittleIsHeldBack(t *testing.T) {
	for _, filler := range []string{"\x00", `\`, `"`, "\x1b[0m", "\x1b]", "\n", " "} {
		var out bytes.Buffer
		text := "hunt" + strings.Repeat(filler, 100_000)

		_, err := io.WriteString(setOf("hunter22").Writer(&out), text)
		require.NoError(t, err)
		assert.Greater(t, out.Len(), len(text)-16<<10, "%q", filler)
	}
}

func TestRunsOfBackslashesDoNotTakeExponentialTime(t *testing.T) {
	set := setOf("a" + strings.Repeat(`\`, 40) + "z")

	assert.Equal(t, "***", set.String("a"+strings.Repeat(`\`, 160)+"z"))
}

func TestOnlyAPlainSettingIsNoSecret(t *testing.T) {
	for _, setting := range []string{"TOKEN_TTL=1", "token.timeout=30m", "PASSWORD_MIN_LENGTH=12", "PASSWORD_AUTH=no", "RELEASE=hunter22"} {
		name, value, _ := strings.Cut(setting, "=")
		assert.False(t, mask.IsSecret(name, value), setting)
	}

	for _, secret := range []string{"DB_PASSWORD=1", "PASSWORD_ROOT=1234", "TOKEN_TTL=hunter22", "TOKEN_AUTH=123456", "PASSWORD_MINIO=1234"} {
		name, value, _ := strings.Cut(secret, "=")
		assert.True(t, mask.IsSecret(name, value), secret)
	}
}

func BenchmarkWriter(b *testing.B) {
	chunk := bytes.Repeat([]byte("a line of output that is sixty-three bytes long, and no longer.\n"), 512)

	for _, count := range []int{1, 1000} {
		b.Run(fmt.Sprint(count, " secrets"), func(b *testing.B) {
			set := setOf("a secret/to mask")
			for i := range count - 1 {
				set.Add(fmt.Sprint("password-", i))
			}

			w := set.Writer(io.Discard)
			b.SetBytes(int64(len(chunk)))
			for b.Loop() {
				_, _ = w.Write(chunk)
			}
		})
	}
}
