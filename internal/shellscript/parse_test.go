package shellscript_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/shellscript"
)

func TestParsesTakesBashAndPOSIX(t *testing.T) {
	for _, script := range []string{"", "test -e /x", "[[ $a == b* ]] && x=(1 2)", "((echo a); echo b)", strings.Repeat("(", 1<<20)} {
		assert.NoError(t, shellscript.Parses(script), "%.40s", script)
	}

	for _, script := range []string{"test 'a", "if true; then", "true &&", "role == (control"} {
		assert.ErrorContains(t, shellscript.Parses(script), "1:", script)
	}
}

func TestVariablesAreThoseThatTheShellWouldRead(t *testing.T) {
	const script = `echo "$B ${A:-$C}" '$QUOTED' \$ESCAPED $1 $? $((N + 1)) $(cat $B) # $COMMENT
cat <<'END'
$TEXT
END`

	assert.Equal(t, []string{"A", "B", "C", "N"}, shellscript.Variables(script))
	assert.Empty(t, shellscript.Variables(`echo "$A`))
}
