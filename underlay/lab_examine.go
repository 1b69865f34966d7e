package underlay

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/seatrial/seatrial/scenarios"
)

// Finding is what a look at one part of a lab has shown.
type Finding struct {
	// What names the part, such as "BMC of cmp001".
	What, Detail string
	// Err says what is wrong.
	Err error
	// Unchecked means that Detail says why the part could not be judged.
	Unchecked bool
	// NoLogin names a host that is not expected to take a login now, for the reason in Detail.
	NoLogin string
	// Host, if set, names the one host whose machine is at fault.
	Host string
}

// Examiner is a driver that can look at what a site needs.
type Examiner interface {
	// Examine changes nothing. The site may have no Dir.
	Examine(ctx context.Context, site Site) []Finding
}

// Probe returns the hosts of an underlay that are there already. It records no lab.
func (s Store) Probe(underlay scenarios.Underlay) (*Lab, error) {
	lab := s.newLab(newState("", underlay), nil)
	lab.state.Hosts = slices.DeleteFunc(slices.Clone(underlay.Hosts), lab.creates)
	return lab, lab.connect()
}

// Examine checks an underlay's BMCs, images, hypervisors, leases and logins. It changes nothing and records no lab.
func (s Store) Examine(ctx context.Context, underlay scenarios.Underlay) []Finding {
	lab := s.newLab(newState("", underlay), nil)
	var found []Finding
	sites := lab.sites()
	for _, name := range slices.Sorted(maps.Keys(sites)) {
		if examiner, ok := s.Drivers[name].(Examiner); ok {
			found = append(found, examiner.Examine(ctx, sites[name])...)
		}
	}
	found = append(found, lab.inspect(ctx, found)...)
	if all, _ := lab.leases(); all != nil {
		finding := Finding{What: "leases", Detail: "all are free", Err: lab.Rival(ctx)}
		if errors.Is(finding.Err, ErrLeased) { // it is no fault that the lab is in use
			finding.Detail, finding.Err = finding.Err.Error(), nil
		}
		found = append(found, finding)
	}
	lab, err := s.Probe(underlay)
	if err != nil {
		return append(found, Finding{What: "hosts", Err: err})
	}
	defer lab.Close()
	logins := make([]Finding, len(lab.Hosts))
	var group sync.WaitGroup
	for i, host := range lab.Hosts {
		logins[i] = Finding{What: "login to " + host.Name, Detail: host.Reachable()}
		if at := slices.IndexFunc(found, func(f Finding) bool { return f.NoLogin == host.Name }); at >= 0 {
			logins[i].Detail, logins[i].Unchecked = found[at].Detail, true
		} else {
			group.Go(func() { logins[i].Err = host.Reach(ctx) })
		}
	}
	group.Wait()
	return append(found, logins...)
}

// inspect passes over machines that were found at fault, whose BMCs would refuse one more login.
func (l *Lab) inspect(ctx context.Context, known []Finding) []Finding {
	sites := l.sites()
	hosts := l.State().Hosts
	found := make([]Finding, len(hosts))

	var group sync.WaitGroup

	for i, host := range hosts {
		inspector, ok := l.store.Drivers[host.Driver].(Inspector)
		hasFailed := slices.ContainsFunc(known, func(finding Finding) bool { return finding.Host == host.Name && finding.Err != nil })

		if ok && !hasFailed {
			group.Go(func() { found[i] = inspector.Inspect(ctx, sites[host.Driver], host) })
		}
	}

	group.Wait()

	return slices.DeleteFunc(found, func(finding Finding) bool { return finding.What == "" })
}

func (l *Lab) eachProvisioner(visit func(Provisioner, Site) error) error {
	var errs []error
	for name, site := range l.sites() {
		if driver, ok := l.store.Drivers[name].(Provisioner); ok {
			errs = append(errs, visit(driver, site))
		}
	}
	return errors.Join(errs...)
}

// findingError keeps whose machine a finding is about.
type findingError struct {
	host string
	error
}

func (e *findingError) Unwrap() error { return e.error }

func faults(found []Finding) error {
	var errs []error
	for _, finding := range found {
		if finding.Err != nil {
			errs = append(errs, &findingError{finding.Host, &MachineError{finding.What, finding.Err}})
		}
	}
	return errors.Join(errs...)
}
