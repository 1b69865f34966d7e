package scenarios

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/matrix"
	"github.com/seatrial/seatrial/scenarios/internal/jinja"
)

// chooseCell gives the templates the values of one cell, if the file has a matrix. It reports whether loading can go on.
func (l *loader) chooseCell(path, text string) bool {
	before := l.Problems.Count(diag.Error)

	written := decode.TopKey(path, text, "matrix", l.Problems)
	if written.IsAbsent() {
		return l.Problems.Count(diag.Error) == before
	}

	read := matrix.Read(written, l.Problems)
	if read == nil {
		return false
	}

	if !isRegular(path) {
		l.Problems.Errorf(written.Position(), "a file with a matrix is read again for each cell, so it cannot be a pipe")
		return false
	}

	choose := l.ChooseCell
	if choose == nil {
		choose = onlyCell
	}

	chosen, err := choose(read.Cells)
	if err != nil {
		l.Problems.Errorf(written.Position(), "%v", err)
		return false
	}

	for _, pair := range read.Cells[chosen] {
		key := matrix.Key(pair)

		if slices.ContainsFunc(l.Vars, func(given string) bool { return matrix.Key(given) == key }) {
			l.Problems.Errorf(written.Find(key).Key.Position(), "%s is a key of the matrix, so no flag can set it; pick its cells with --only", key)
			return false
		}

		l.vars[key] = read.Values[pair]
	}

	return true
}

func onlyCell(cells []matrix.Cell) (int, error) {
	if len(cells) > 1 {
		return 0, fmt.Errorf("expected one set of hosts, found a matrix of %d cells; name an underlay file", len(cells))
	}

	return 0, nil
}

// givenVars returns the templates' values as text. Those with a secret's name are left as stars.
func (l *loader) givenVars() map[string]string {
	texts := map[string]string{}
	for name, value := range l.vars {
		l.flatten(texts, name, value)
	}

	return texts
}

// mostGivenVars bounds the work on a large file of values. A run records fewer still.
const mostGivenVars = 10_000

func (l *loader) flatten(into map[string]string, name string, value any) {
	if len(into) >= mostGivenVars {
		return
	}

	switch value := value.(type) {
	case *jinja.Dict:
		for _, key := range value.Keys() {
			inner, _ := value.Get(key)
			l.flatten(into, name+"."+key, inner)
		}
	case []any:
		for i, inner := range value {
			l.flatten(into, name+"."+strconv.Itoa(i), inner)
		}
	case nil:
		into[name] = ""
	default:
		into[name] = l.hideIfSecret(name, value)
	}
}

// hideIfSecret also makes a nested secret known, so that it is masked wherever a template has put it.
// One at the top is known already, or is a key of the matrix.
func (l *loader) hideIfSecret(name string, value any) string {
	text := fmt.Sprint(value)
	if !mask.IsSecret(name, text) {
		return text
	}

	dot := strings.LastIndex(name, ".")
	_, isText := value.(string)
	_, isSwitch := value.(bool)

	// To hide the 3 of secret_store.replicas would put stars for every 3.
	if dot >= 0 && !isSwitch && (isText || mask.IsSecret(name[dot+1:], text)) {
		l.Secrets.Add(text)
	}

	return mask.Hidden
}
