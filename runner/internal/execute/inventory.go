package execute

import (
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/private"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// amend changes the hosts of later steps. It is safe without a lock, since such a step never runs beside another.
func (a *attempt) amend(hosts []scenarios.Host, forget []string) error {
	executor := a.executor
	current := executor.Plan()
	change := plan.Amendment{Step: a.key, Batch: executor.currentBatch(a.node), Forget: forget}

	for _, host := range hosts {
		for _, secret := range host.Secrets() {
			current.Secrets.Add(secret)
		}

		change.Hosts = append(change.Hosts, a.asLabHost(host))

		if current.Forgotten[host.Name] && !slices.Contains(forget, host.Name) {
			change.Recall = append(change.Recall, host.Name)
			executor.Journal.Notice(a.node.ID, host.Name, "it was forgotten, and is back")
		}
	}

	next, err := current.Amended(a.node.ID, len(executor.Private.Amendments), change)
	if err != nil {
		return err
	}

	if err := executor.Lab.Amend(next.Underlay.Hosts); err != nil {
		return err
	}

	executor.indexHosts()

	err = executor.Private.Update(func(run *private.Run) {
		run.Amendments = append(run.Amendments, change)
		run.Input = next.Anchored() // the includes may have read more variables
	})
	if err != nil {
		return err
	}

	executor.Adopt(next)

	return nil
}

// asLabHost gives a host that the lab has its own description, and any other a way to be reached.
func (a *attempt) asLabHost(host scenarios.Host) scenarios.Host {
	executor := a.executor

	if known := executor.hosts[host.Name]; known != nil {
		described := known.Host
		described.Roles = host.Roles

		return described
	}

	finder := executor.Lab.Hosts[0]
	if own := executor.Journal.Step(a.node.ID).Hosts; len(own) > 0 {
		finder = executor.hosts[own[0]]
	}

	host.Driver = "ssh"
	host.Setup = nil
	host.Through = finder.Through

	// What a created host can reach, this machine may not; and in a rehearsal, must not.
	if !finder.DriverTraits().Remote {
		host.Through = finder.Name
	}

	return host
}

// notePower records how an action finds its hosts' power, so that a resume which drops its result can put that back.
func (e *Executor) notePower(node *plan.Node, hosts []*underlay.Host) error {
	if node.ChangesInventory {
		return nil
	}

	key := e.key(node)
	batch := e.currentBatch(node)

	return e.Private.Update(func(run *private.Run) {
		for _, host := range hosts {
			run.Switches = append(run.Switches, private.Switch{Step: key, Batch: batch, Host: host.Name, WasOff: host.Off()})
		}
	})
}

func (e *Executor) currentBatch(node *plan.Node) int {
	return journal.AskOf(e.Journal, node.ID, (*events.Step).CurrentBatch)
}
