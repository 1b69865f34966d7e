// Package catalog refuses step kinds and drivers that cannot stand together.
package catalog

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

// Check returns all that is wrong with a catalog. Such a mistake is a program's, and no file's.
func Check(kinds []steps.Kind, drivers map[string]underlay.Driver) error {
	return errors.Join(append(checkKinds(kinds), checkDrivers(drivers)...)...)
}

func checkKinds(kinds []steps.Kind) []error {
	grammar := scenarios.Grammar()

	// owners says what each key of a step already is.
	owners := map[string]string{}
	for _, key := range decode.Names(grammar["step"]) {
		owners[key] = "an option of every step"
	}

	for _, key := range decode.Names(grammar["group"]) {
		owners[key] = "a key of groups"
	}

	var errs []error

	for _, kind := range kinds {
		if kind.Key == "" {
			errs = append(errs, errors.New("a step kind: expected a Key, found none"))
			continue
		}

		keys := []string{kind.Key}
		if kind.Alias != "" && kind.Alias != kind.Key {
			keys = append(keys, kind.Alias)
		}

		for _, key := range keys {
			if owner, taken := owners[key]; taken {
				errs = append(errs, fmt.Errorf("step kind %q: expected a key of its own, found %q, which is %s", kind.Key, key, owner))
				continue
			}

			owners[key] = fmt.Sprintf("taken by an earlier kind, %q", kind.Key)
		}
	}

	return errs
}

func checkDrivers(drivers map[string]underlay.Driver) []error {
	// The last three are how the loader tells one form of file from another.
	taken := slices.Concat(decode.Names(scenarios.Host{}), decode.Names(scenarios.Grammar()["underlay"]), []string{"version", "underlay", "template"})
	specs := underlay.Specs(drivers)

	var errs []error

	for _, name := range slices.Sorted(maps.Keys(specs)) {
		newConfig := specs[name].NewConfig
		if newConfig == nil {
			continue
		}

		if slices.Contains(taken, name) {
			errs = append(errs, fmt.Errorf("driver %q: its keys would stand under its name, which is a key of hosts or underlays already", name))
		}

		if config := newConfig(); !pointsToStruct(config) {
			errs = append(errs, fmt.Errorf("driver %q: expected NewConfig to return a pointer to a struct, found %T", name, config))
		}
	}

	return errs
}

func pointsToStruct(config any) bool {
	value := reflect.ValueOf(config)

	return value.Kind() == reflect.Pointer && value.Elem().Kind() == reflect.Struct
}
