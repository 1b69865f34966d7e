package scenarios

import (
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
)

const longestLeaseName = 200

// HostReview is how a driver reports on one host. key is the path of the field at fault
// within the driver's keys, such as "url", or "" for the whole host; it finds the line.
type HostReview struct {
	// Host has all its keys. The review may fill those that are empty, such as Address.
	Host *Host
	// Config is what the spec's NewConfig returned, with the host's keys. Changes to it are kept.
	Config any

	problems  *diag.List
	positions map[string]Position
	leases    []string
}

// Errorf reports what makes the file unsound.
func (r *HostReview) Errorf(key, format string, args ...any) {
	r.report(diag.Error, key, format, args)
}

// Warnf reports what is probably a mistake.
func (r *HostReview) Warnf(key, format string, args ...any) {
	r.report(diag.Warning, key, format, args)
}

// CannotRun refuses the host in `run`, and is a warning elsewhere.
func (r *HostReview) CannotRun(key, format string, args ...any) {
	r.report(diag.BlocksRun, key, format, args)
}

// Lease declares that a run must hold the lease of this name to use the host. Every file that
// describes the machine must lead to the same name, which others see and so holds no secret.
// The host's own lease key can rename it or turn it off.
func (r *HostReview) Lease(name string) {
	if name == "" || len(name) > longestLeaseName {
		r.Errorf("", "expected the %s driver to name a lease in 1 to %d bytes, found %d", r.Host.Driver, longestLeaseName, len(name))
		return
	}

	r.leases = append(r.leases, name)
}

func (r *HostReview) report(severity diag.Severity, key, format string, args []any) {
	r.problems.Add(severity, r.position(key), "host %s: %s", r.Host.Name, fmt.Sprintf(format, args...))
}

// position returns the line of the key, or of the nearest thing around it.
func (r *HostReview) position(key string) Position {
	for key != "" {
		if position, given := r.positions[r.Host.Driver+"."+key]; given {
			return position
		}

		key = key[:max(strings.LastIndex(key, "."), 0)]
	}

	return r.Host.Source
}
