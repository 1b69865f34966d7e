package bisect

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/smallfile"
)

const (
	mostValues   = 100_000
	longestValue = 200
	largestFile  = 8 << 20
)

var numberRange = regexp.MustCompile(`^(\d{1,18})\.\.(\d{1,18})$`)

// Over is the variable to search over, with its values from the oldest to the one that fails.
type Over struct {
	Key    string
	Values []string
}

// ParseOver reads KEY=401..440, KEY=a,b,c or KEY=@FILE.
func ParseOver(text string) (Over, error) {
	key, given, found := strings.Cut(text, "=")

	name, _, _ := strings.Cut(key, ".")
	if !found || !sh.IsName(name) {
		return Over{}, fmt.Errorf("expected KEY=401..440, KEY=a,b,c or KEY=@FILE, found %.100q", key)
	}

	values, err := parseValues(given)
	if err != nil {
		return Over{}, err
	}

	if len(values) < 2 || len(values) > mostValues {
		return Over{}, fmt.Errorf("expected 2 to %d values of %s, as in 401..440, a,b,c or @FILE, found %d", mostValues, key, len(values))
	}

	over := Over{Key: key, Values: values}

	return over, over.check()
}

func parseValues(given string) ([]string, error) {
	if path, isFile := strings.CutPrefix(given, "@"); isFile {
		return readValues(path)
	}

	if ends := numberRange.FindStringSubmatch(given); ends != nil {
		return count(ends[1], ends[2])
	}

	values := strings.Split(given, ",")

	for i, value := range values {
		if numberRange.MatchString(value) {
			return nil, fmt.Errorf("expected a range or a list, found the range %s in a list", value)
		}

		values[i] = strings.TrimSpace(value)
	}

	return values, nil
}

// count keeps leading zeros, and goes down if the first is the larger.
func count(first, last string) ([]string, error) {
	from, _ := strconv.ParseInt(first, 10, 64) // it has at most 18 digits
	to, _ := strconv.ParseInt(last, 10, 64)

	step := int64(1)
	if from > to {
		step = -1
	}

	if length := (to-from)*step + 1; length > mostValues {
		return nil, fmt.Errorf("expected at most %d values, found %d", mostValues, length)
	}

	width := 0

	for _, end := range []string{first, last} {
		if strings.HasPrefix(end, "0") {
			width = max(width, len(end))
		}
	}

	var values []string
	for number := from; number != to+step; number += step {
		values = append(values, fmt.Sprintf("%0*d", width, number))
	}

	return values, nil
}

// readValues takes a value from each line that is neither blank nor a comment.
func readValues(path string) ([]string, error) {
	text, err := smallfile.Text(path, largestFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	var values []string

	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") {
			values = append(values, line)
		}
	}

	return values, nil
}

func (o Over) check() error {
	seen := map[string]bool{}

	for i, value := range o.Values {
		switch {
		case mask.IsSecret(o.Key, value):
			return fmt.Errorf("%s has the name of a secret, and its values would name folders and labels", o.Key)
		case value == "" || value != plain.Line(value, longestValue):
			return fmt.Errorf("expected value %d to be one line of 1 to %d characters, with single spaces, found %.100q", i+1, longestValue, value)
		case seen[value]:
			return fmt.Errorf("%s is listed twice", value)
		}

		seen[value] = true
	}

	return nil
}
