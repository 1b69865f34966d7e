package saltout

import (
	"cmp"
	"regexp"

	"github.com/seatrial/seatrial/internal/plain"
)

const (
	mostMinions = 100_000
	mostNamed   = 5
)

var batchMinion = regexp.MustCompile(`'([^']{1,255})'[,\]]`)

// BatchMinions returns the minions that a line "Executing run on […]" names.
func BatchMinions(line string) []string {
	var minions []string
	for _, match := range batchMinion.FindAllStringSubmatch(line, -1) {
		minions = append(minions, match[1])
	}

	return minions
}

// batch follows a run with -b. Salt prints a retcode beside each answer, before or
// after it. For a minion that died it makes up an empty answer, which has none.
type batch struct {
	// pending holds the minions that were sent the job and have not been printed yet.
	pending map[string]bool
	// empty holds those whose answer was empty.
	empty []string

	answers  int
	retcodes int

	// failedCode is the first retcode other than 0, and failedMinion the minion that it stood beside.
	failedCode   string
	failedMinion string
}

func (b *batch) start(line string) {
	if b.pending == nil {
		b.pending = map[string]bool{}
	}

	for _, minion := range BatchMinions(line) {
		if len(b.pending) < mostMinions {
			b.pending[minion] = true
		}
	}
}

// answer notes that a minion's answer begins, and reports whether it belongs to a batch.
func (b *batch) answer(minion []byte) bool {
	if !b.pending[string(minion)] {
		return false
	}

	delete(b.pending, string(minion))
	b.answers++

	if b.failedCode != "" && b.failedMinion == "" {
		b.failedMinion = string(minion)
	}

	return true
}

func (b *batch) emptyAnswer(minion string) {
	if len(b.empty) < mostMinions {
		b.empty = append(b.empty, minion)
	}
}

// retcode notes a retcode. lastMinion is the one that was printed last.
func (b *batch) retcode(code, lastMinion []byte) {
	b.retcodes++

	if b.failedCode != "" || !isFailedCode(code) {
		return
	}

	b.failedCode = string(code)
	if b.answers >= b.retcodes {
		b.failedMinion = string(lastMinion)
	}
}

// failure waits for the end of the output, since a failed state says more than its retcode.
func (b *batch) failure() string {
	switch {
	case b.failedCode != "":
		return cmp.Or(b.failedMinion, "a minion") + ": retcode " + b.failedCode
	case len(b.empty) > 0 && b.retcodes < b.answers:
		return plain.Some(b.empty, mostNamed) + ": did not answer: batch mode gave an empty answer and no retcode"
	}

	return ""
}

// isFailedCode reports whether text is a whole number other than 0.
func isFailedCode(text []byte) bool {
	failed := false

	for i, c := range text {
		switch {
		case c >= '1' && c <= '9':
			failed = true
		case c == '0', c == '-' && i == 0:
		default:
			return false
		}
	}

	return failed
}
