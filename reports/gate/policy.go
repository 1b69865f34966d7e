package gate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/smallfile"
)

const largestPolicy = 1 << 20

type policy struct {
	Version     int           `yaml:"version" required:"true" min:"1" max:"1"`
	Require     []requirement `yaml:"require" required:"true"`
	MaxAge      time.Duration `yaml:"max_age" min:"1"`
	Tolerate    []pattern     `yaml:"tolerate"`
	MaxSlowdown float64       `yaml:"max_slowdown" min:"1"`
	Waivers     []waiver      `yaml:"waivers"`
	Same        []string      `yaml:"same"`
}

type requirement struct {
	Source   diag.Position     `yaml:"-"`
	Scenario string            `yaml:"scenario" required:"true"`
	Underlay string            `yaml:"underlay"`
	Labels   map[string]string `yaml:"labels"`
	Passes   int               `yaml:"passes" min:"1"`
	Of       int               `yaml:"of" min:"1"`
	Checks   []pattern         `yaml:"checks"`
	Allow    []string          `yaml:"allow" enum:"partial,reused,edited,rehearsal,unverified,resumed,unchecked"`
}

type waiver struct {
	Source   diag.Position `yaml:"-"`
	Step     pattern       `yaml:"step" required:"true"`
	Scenario string        `yaml:"scenario"`
	Output   expression    `yaml:"output"`
	Case     []pattern     `yaml:"case"`
	Reason   string        `yaml:"reason" required:"true"`
	Expires  day           `yaml:"expires" required:"true"`
}

// pattern matches a whole description. Only * and ? are special, and they also match a slash.
type pattern struct {
	text    string
	matches func(string) bool
}

func (p *pattern) UnmarshalText(text []byte) error {
	quoted := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(string(text)))
	compiled, err := regexp.Compile("(?s)^" + quoted + "$")
	if err != nil {
		return errors.New("expected a name, with * for any text")
	}
	*p = pattern{string(text), compiled.MatchString}
	return nil
}

// expression is searched for in a failure's output. ^ and $ hold at each line.
type expression struct{ compiled *regexp.Regexp }

func (e *expression) UnmarshalText(text []byte) error {
	if _, err := regexp.Compile(string(text)); err != nil {
		return fmt.Errorf("expected a regular expression: %s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}

	compiled, err := regexp.Compile("(?m)" + string(text))
	if err != nil {
		return err
	}

	if compiled.MatchString("") {
		return fmt.Errorf("expected a regular expression that needs some text, found %.60q, which would cover any failure", text)
	}

	e.compiled = compiled

	return nil
}

// day lasts until its end in UTC.
type day struct{ start time.Time }

func (d *day) UnmarshalText(text []byte) (err error) {
	if d.start, err = time.Parse(time.DateOnly, string(text)); err != nil {
		return fmt.Errorf("expected a date as YEAR-MM-DD, found %.40q", text)
	}
	return nil
}

func (d day) String() string { return d.start.Format(time.DateOnly) }

func (d day) isOver(now time.Time) bool { return !now.Before(d.start.AddDate(0, 0, 1)) }

func readPolicy(path string) (*policy, error) {
	problems, top := &diag.List{}, diag.Position{File: path, Line: 1}
	text, err := smallfile.Text(path, largestPolicy)
	if encoding, ok := errors.AsType[*smallfile.EncodingError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", path, encoding.Line, err)
	} else if err != nil {
		return nil, fmt.Errorf("the policy %s: %w", path, err)
	}
	root, ok := decode.Parse(text, &decode.Source{File: path}, &decode.Budget{}, problems)
	if !ok {
		return nil, cmp.Or(problems.Err(), fmt.Errorf("%s: expected a policy", top))
	}
	if !root.IsMapping() {
		return nil, fmt.Errorf("%s: expected a policy: a mapping with version and require", top)
	}
	p := &policy{}
	(&decode.Decoder{Problems: problems, Secrets: &mask.Set{}}).Decode("", root, p)
	if problems.Err() != nil {
		return nil, problems
	}
	refuseBlanks(root, problems)
	if len(p.Require) == 0 {
		problems.Errorf(root.Find("require").Key.Position(), "require: expected at least one run to require, since a gate without any would always open")
	}
	if math.IsNaN(p.MaxSlowdown) || math.IsInf(p.MaxSlowdown, 0) {
		problems.Errorf(root.Get("max_slowdown").Position(), "max_slowdown: expected a number of at least 1")
	}

	for _, one := range p.Require {
		if one.Of > 0 && one.Of < one.Passes {
			problems.Errorf(one.Source, "of: expected at least passes, which is %d, found %d", one.Passes, one.Of)
		}
	}

	return p, problems.Err()
}

// refuseBlanks keeps a value that a script failed to fill in from loosening the gate.
func refuseBlanks(value decode.Value, problems *diag.List) {
	for _, entry := range value.Entries() {
		mayBeEmpty := entry.Name == "tolerate" || entry.Name == "waivers" || entry.Name == "allow"
		v := entry.Value
		isBlank := v.IsNull() || v.IsScalar() && strings.TrimSpace(v.Text()) == ""
		isEmptyList := v.IsList() && len(v.Items()) == 0 && entry.Name != "require" // that has words of its own

		if !mayBeEmpty && (isBlank || isEmptyList) {
			problems.Errorf(entry.Key.Position(), "%s: expected a value, found none", entry.Name)
		}
		refuseBlanks(entry.Value, problems)
	}
	if value.IsList() {
		for _, item := range value.Items() {
			if item.IsNull() {
				problems.Errorf(item.Position(), "expected an item, found none")
			}
			refuseBlanks(item, problems)
		}
	}
}
