package runner

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"strconv"
	"time"

	"github.com/seatrial/seatrial/runner/internal/execute"
	"github.com/seatrial/seatrial/runner/internal/lifecycle"
	"github.com/seatrial/seatrial/runner/internal/prove"
)

// Proving says how [Plan.Prove] goes about it.
type Proving struct {
	// Settle is the wait between a fault and verify.
	Settle time.Duration
	// Timeout is the limit of each check on a broken lab. The default follows from how long it takes on a healthy one.
	Timeout time.Duration
	// Deploying, if set, hears of each deployment, by its run's folder, and Found of each fault that has been tried.
	Deploying func(dir string)
	Found     func(Finding)
}

// Proof is what `prove --json` prints.
type Proof struct {
	Version int       `json:"version"`
	Faults  []Finding `json:"faults"`
	// Untried names the faults that were not reached, and Stopped is then the end of the run that did not get to them.
	Untried []string `json:"untried,omitempty"`
	Stopped *Ending  `json:"-"`
}

// Finding is what a scenario's checks made of a fault.
type Finding struct {
	Description string `json:"description"`
	Noticed     bool   `json:"noticed"`
	// By has the ids of the checks that failed.
	By []string `json:"by"`
	// Suggestion is a check for a fault that none noticed.
	Suggestion string `json:"suggestion,omitempty"`
	// Problem says why the fault could not be made. It then counts as not noticed.
	Problem string `json:"problem,omitempty"`
}

// Prove deploys a sound plan, and then breaks its lab in one way after another to see whether verify notices.
// A lab that does not come back from a fault is deployed anew. Each deployment is a run, in a numbered
// folder under options.Dir, whose lab is never kept. Where it returns no Proof, nothing ran.
// Unless the plan's input names a Trial, its labs replace one that a plain run has kept.
func (p *Plan) Prove(ctx context.Context, options Options, how Proving) (*Proof, error) {
	if err := p.Problems.Err(); err != nil {
		return nil, err
	}

	faults, err := prove.Faults(p.planned)
	if err != nil {
		return nil, errors.New(p.Secrets.String(err.Error()))
	}

	proof := &Proof{Version: 1, Faults: []Finding{}}
	prover := &prove.Prover{Left: faults, Settle: how.Settle, Timeout: how.Timeout}

	prover.Tell = func(found prove.Finding) {
		proof.Faults = append(proof.Faults, Finding(found))

		if how.Found != nil {
			how.Found(Finding(found))
		}
	}

	for number := 1; len(prover.Left) > 0 && proof.Stopped == nil; number++ {
		left := len(prover.Left)

		ending, err := p.deployToProve(ctx, options, how, prover, number)
		if ending == nil {
			return nil, err
		}

		// No further lab is made beside one that may not have gone.
		if len(prover.Left) == left || err != nil || ctx.Err() != nil {
			proof.Stopped = ending
		}
	}

	for _, fault := range prover.Left {
		proof.Untried = append(proof.Untried, p.Secrets.String(fault.Description))
	}

	return proof, nil
}

func (p *Plan) deployToProve(ctx context.Context, options Options, how Proving, prover *prove.Prover, number int) (*Ending, error) {
	labels := map[string]string{"prove": strconv.Itoa(number)}
	maps.Copy(labels, options.Labels)

	options.Labels = labels
	options.Dir = filepath.Join(options.Dir, strconv.Itoa(number))
	options.Keep = lifecycle.KeepNever
	options.Reuse = false
	options.Pause = nil

	if how.Deploying != nil {
		how.Deploying(options.Dir)
	}

	r := newRun(p.planned.Catalog, options)
	r.ownSteps = func(_ context.Context, executor *execute.Executor) execute.Outcome { return prover.Try(executor) }

	return p.run(ctx, r)
}
