package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/runner/internal/access"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// upOnAny plans again for each choice of machines, since templates may use their addresses.
func (k *Keeper) upOnAny(ctx context.Context, planned *plan.Plan) (news string, err error) {
	k.equip(planned)

	reload := func(machines map[string]string) ([]scenarios.Host, error) {
		input := planned.Input
		input.Machines = machines

		fresh := planned.WithInput(input)
		if err := fresh.Problems.Err(); err != nil {
			return nil, errors.New(fresh.Secrets.String(err.Error()))
		}

		k.Chosen = fresh

		return fresh.Underlay.Hosts, nil
	}

	k.Queued, err = k.Lab.UpOnAny(ctx, underlay.Choice{
		Wishes: planned.Wishes(), Patience: k.patience, Lost: k.loseLease, Reload: reload, Masked: planned.Secrets.String,
	})
	if err != nil {
		return "", err
	}

	if err := access.NoteCluster(k.Lab, k.Chosen.Scenario.Kubernetes); err != nil {
		return "", err
	}

	var chosen []string

	for _, host := range k.Lab.Hosts {
		if host.Machine != "" {
			chosen = append(chosen, host.Name+" is "+host.Machine)
		}
	}

	return fmt.Sprintf("Lab %s is up: %s", k.Lab.State().Name, strings.Join(chosen, ", ")), nil
}
