package scenarios

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
)

// keyedDrivers returns the names of the drivers that have keys of their own, sorted.
func keyedDrivers(drivers map[string]DriverSpec) []string {
	names := slices.Sorted(maps.Keys(drivers))

	return slices.DeleteFunc(names, func(name string) bool { return drivers[name].NewConfig == nil })
}

func (l *loader) spec(driver string) DriverSpec {
	if spec, given := l.Drivers[driver]; given {
		return spec
	}

	return BuiltinDriver(driver)
}

// rehearsedAs returns the traits of the driver that replaces every host's. Without one it has none.
func (l *loader) rehearsedAs() DriverTraits { return l.spec(l.Driver).Traits }

// assignDriver makes the host one of that driver. A host that its driver's name describes
// gets no Setup, so that the built-in drivers' lab state and checkpoints keep their form.
func (l *loader) assignDriver(host *Host, driver string) {
	host.Driver = driver
	host.Setup = nil

	traits := l.spec(driver).Traits
	if traits != host.DriverTraits() {
		host.Setup = &DriverSetup{Traits: traits}
	}
}

// setUpDriver reads the drivers' keys from the mappings that describe a host, and has its own driver review it.
func (l *loader) setUpDriver(host *Host, mappings []decode.Value) {
	for _, driver := range l.keyed {
		if driver != host.Driver {
			l.checkUnusedKeys(driver, mappings)
		}
	}

	l.dropUnusedProvision(host)

	spec := l.spec(host.Driver)
	review := &HostReview{Host: host, problems: l.Problems}
	setup := DriverSetup{Traits: spec.Traits}

	if spec.NewConfig != nil {
		review.Config = spec.NewConfig()

		var sound bool
		setup.Secrets, sound = l.readDriverKeys(review, mappings)
		if !sound {
			return // a review would only say the same again
		}
	}

	if spec.Review != nil {
		spec.Review(review)
	}

	if review.Config == nil && review.leases == nil {
		return
	}

	setup.Leases = review.leases
	host.Setup = &setup

	if review.Config != nil {
		storeConfig(review)
	}
}

// readDriverKeys fills the review's config. It returns the secrets in it, and whether all keys could be read.
func (l *loader) readDriverKeys(review *HostReview, mappings []decode.Value) (secrets []string, sound bool) {
	driver := review.Host.Driver
	review.positions = map[string]Position{}

	// A list of its own, since the loader's does not count a mistake that an earlier host shares.
	problems := &diag.List{}
	decoder := &decode.Decoder{
		Problems:  problems,
		Secrets:   l.Secrets,
		LookupEnv: l.LookupEnv,
		Positions: review.positions,
		Partial:   true,
		OnSecret:  func(secret string) { secrets = append(secrets, secret) },
	}

	for _, mapping := range mappings {
		decoder.Decode(driver, mapping.Get(driver), review.Config)
	}

	for _, problem := range problems.All() {
		l.Problems.Add(problem.Severity, problem.Position, "%s", problem.Message)
	}

	if problems.Err() != nil {
		return nil, false
	}

	missing := decoder.Missing(driver, review.Config)
	for _, path := range missing {
		review.Errorf("", "%s is missing or empty", path)
	}

	return secrets, len(missing) == 0
}

// checkUnusedKeys reads the keys of a driver that is not the host's, as in a rehearsal. They must be
// sound and their secrets are masked, but a secret that cannot be had stops nothing.
func (l *loader) checkUnusedKeys(driver string, mappings []decode.Value) {
	decoder := l.decoder()
	decoder.Partial = true
	decoder.Unneeded = func(string) bool { return true }

	for _, mapping := range mappings {
		if keys := mapping.Get(driver); !keys.IsAbsent() {
			decoder.Decode(driver, keys, l.Drivers[driver].NewConfig())
		}
	}
}

// storeConfig puts the reviewed config in its host, and sees that the driver will be able to read it.
func storeConfig(review *HostReview) {
	host := review.Host
	config := reflect.ValueOf(review.Config)
	host.Setup.Files = decode.Paths(config)

	var err error
	host.Setup.Config, err = json.Marshal(review.Config)
	if err == nil {
		err = json.Unmarshal(host.Setup.Config, reflect.New(config.Type().Elem()).Interface())
	}

	if err != nil {
		review.Errorf("", "the keys of the %s driver cannot be kept as JSON: %v", host.Driver, err)
	}
}
