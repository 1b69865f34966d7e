package steps

import (
	"context"

	"github.com/seatrial/seatrial/underlay"
)

// Diagnostics is how a family of kinds adds to what a run collects. It is asked at the first
// failure that will end the run, whichever step failed, if the scenario has a step of the family.
// Nothing that it does changes the verdict. Any of the functions may be nil.
type Diagnostics struct {
	// Always asks the family also in a scenario that has none of its steps.
	Always bool
	// EveryPass does the same for AfterPass.
	EveryPass bool
	// AtFailure gathers evidence and tables. It has 45 seconds, after which what it adds is dropped.
	AtFailure func(ctx context.Context, d *Diagnosis)
	// HostFacts returns what to run on a host that is involved in the failure, beside the system's facts.
	HostFacts func(host *underlay.Host) []HostFact
	// AfterPass may put tables in the report of a run that passed, in which a step of the family
	// did. It has 10 seconds, and keeps no files.
	AfterPass func(ctx context.Context, d *Diagnosis)
}

// Diagnosis is what one call of a family's [Diagnostics] works with. Its functions are safe for concurrent use.
type Diagnosis struct {
	// Env has Lab, Kubernetes, Select, Query, Mask, Masked, Observe and Attach. Its Hosts are those
	// that the step failed on, or else all that it had. Log, Waiting and Warn lead nowhere, and the rest is nil.
	*Env
	// Kind and Action are those of the step that failed. They are empty where no step is to blame.
	Kind   string
	Action Action
	// Message is what the failure says.
	Message string
	// Save keeps a file among the run's diagnostics, masked. The reports list files in the order of these calls.
	Save func(evidence Evidence)
	// Involve names further hosts to take facts and the scenario's collect from.
	Involve func(hosts ...*underlay.Host)
}

// Evidence is a file that helps to explain a failure, or why there is none.
type Evidence struct {
	// Subject is what it is about, such as a host or a pod, and names its folder.
	Subject string
	Title   string
	// Name is the file's name. The default is made of Title.
	Name string
	// Content is kept up to its last 1 MiB.
	Content []byte
	// Err, if set, is reported in place of the file.
	Err error
	// Lead marks what most likely explains the failure. The reports show it at their top.
	Lead bool
}

// HostFact is a command whose output, unless it is empty, is kept under a title.
type HostFact struct {
	Title string
	// Script is for sh, and only reads. It runs as the login's user, for at most 20 seconds where the host has timeout.
	Script string
}
