package runner

import "github.com/seatrial/seatrial/internal/events"

// AfterEachEvent returns options that call a function after each event, before the run can do anything more.
func AfterEachEvent(options Options, call func(events.Event)) Options {
	options.afterAppend = call

	return options
}

// WithoutDiagnostics returns options under which a failure collects nothing, which would take most of a short run's time.
func WithoutDiagnostics(options Options) Options {
	options.skipDiagnostics = true

	return options
}
