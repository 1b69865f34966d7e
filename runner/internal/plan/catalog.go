package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/runner/internal/catalog"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// stepKeys are the keys of a step that belong to no kind.
var stepKeys = append(decode.Names(scenarios.StepOptions{}), "include", "steps")

// Catalog is what a build of seatrial can do.
type Catalog struct {
	Kinds   []steps.Kind
	Drivers map[string]underlay.Driver
}

// Store returns the labs under a private folder.
func (c Catalog) Store(home string) underlay.Store {
	return underlay.Store{Home: home, Drivers: c.Drivers}
}

// check reports what is wrong before any file is read.
func (c Catalog) check(input Input, problems *diag.List) {
	if len(input.Files) == 0 {
		problems.Errorf(diag.Position{}, "expected a scenario's file, found none")
	}

	if err := catalog.Check(c.Kinds, c.Drivers); err != nil {
		problems.Errorf(diag.Position{}, "%v", err)
	}

	c.checkDriverFlag(input.Driver, problems)
}

func (c Catalog) checkDriverFlag(flag string, problems *diag.List) {
	var creators []string

	for _, name := range slices.Sorted(maps.Keys(c.Drivers)) {
		if _, creates := c.Drivers[name].(underlay.Creator); creates {
			creators = append(creators, name)
		}
	}

	if flag != "" && !slices.Contains(creators, flag) {
		problems.Errorf(diag.Position{}, "--driver: expected %s, found %q%s", strings.Join(creators, " or "), flag, suggest.Hint(flag, creators))
	}
}

// kind returns the kind that a step's key names.
func (c Catalog) kind(key string) (steps.Kind, bool) {
	for _, kind := range c.Kinds {
		if key == kind.Key || key == kind.Alias && key != "" {
			return kind, true
		}
	}

	return steps.Kind{}, false
}
