package underlay

import "github.com/seatrial/seatrial/scenarios"

// Specifier is a driver that brings keys, a review or traits of its own.
type Specifier interface {
	// Spec returns the same for every call.
	Spec() scenarios.DriverSpec
}

// Specs returns the drivers' specs by name, for [scenarios.Options].
func Specs(drivers map[string]Driver) map[string]scenarios.DriverSpec {
	specs := map[string]scenarios.DriverSpec{}

	for name, driver := range drivers {
		if specifier, ok := driver.(Specifier); ok {
			specs[name] = specifier.Spec()
		}
	}

	return specs
}
