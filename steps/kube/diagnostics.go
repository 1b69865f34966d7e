package kube

import (
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/kube/internal/diagnose"
)

// diagnostics is asked in every scenario that has a cluster, whatever its steps. Only the
// checks carry it, so the tables of a run that passed are those of a cluster that was judged.
var diagnostics = &steps.Diagnostics{Always: true, AtFailure: diagnose.AtFailure, AfterPass: diagnose.AfterPass}
