package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner"
)

// proofsFolder is apart from the runs, so that no gate takes a proof for a night's result.
const proofsFolder = ".seatrial/proofs"

type proveFlags struct {
	runner.Proving
	catalog runner.Catalog
	input   runner.Input
	out     string
	asJSON  bool
}

func proveCommand(catalog runner.Catalog) *cobra.Command {
	f := proveFlags{catalog: catalog}
	cmd := &cobra.Command{
		Use:   "prove FILE",
		Short: "Break the lab on purpose, and see whether verify notices",
		Long: `Break the lab on purpose, and see whether verify notices.

It deploys the scenario and sees verify pass. For each fault it then breaks the lab without
telling the checks, runs verify, and restores the lab. The faults are those under the file's
key faults, or else a partition, a small MTU and a dead host for its networks and roles.

It works only on hosts that seatrial creates. It exits 0 if every fault was noticed, and 1 if not.`,
		Args: takes(1, 1),
		RunE: f.prove,
	}

	inputFlags(cmd, &f.input)
	localFlag(cmd, &f.input.AllowLocal)

	flags := cmd.Flags()
	flags.BoolVar(&f.asJSON, "json", false, "print the findings as JSON")
	flags.StringVar(&f.out, "out", "", "the folder `DIR` for the runs (default: a new one under "+proofsFolder+")")
	flags.DurationVar(&f.Settle, "settle", 0, "wait this `DURATION` between a fault and verify")
	flags.DurationVar(&f.Timeout, "timeout", 0, "give each check this `DURATION` on a broken lab (default: 3 times what it takes on a healthy one, and at least 10s)")

	return cmd
}

func (f *proveFlags) prove(cmd *cobra.Command, args []string) (err error) {
	if f.Settle < 0 || f.Timeout < 0 {
		return errors.New("--settle and --timeout: expected a duration of 0 or more")
	}

	if f.input.Home, err = home(); err != nil {
		return err
	}

	f.input.Trial = "prove"

	plan := f.catalog.Prepare(withFiles(f.input, args[0]), runner.ToRun)
	if err := tell(cmd, plan); err != nil {
		return err
	}

	if f.out == "" {
		f.out = filepath.Join(proofsFolder, fmt.Sprintf("%s-%d", time.Now().UTC().Format("20060102-150405"), os.Getpid()))
	}

	out := cmd.OutOrStdout()
	if f.asJSON {
		out = cmd.ErrOrStderr()
	}

	f.narrate(out, plan)

	work, hurry := interrupts()

	proof, err := plan.Prove(work, runner.Options{Dir: f.out, Home: f.input.Home, Program: version(), Hurry: hurry}, f.Proving)
	if err != nil {
		return err
	}

	if f.asJSON {
		if err := printJSON(cmd.OutOrStdout(), proof); err != nil {
			return err
		}
	}

	return concludeProof(out, proof)
}

// narrate has each deployment and each finding printed as it comes.
func (f *proveFlags) narrate(out io.Writer, plan *runner.Plan) {
	checks := map[string]string{}
	for _, step := range plan.Outline().Steps {
		checks[step.ID] = plain.Line(step.Description, 100)
	}

	news := "Deploying " + plain.Line(plan.Scenario.Name, 100)

	f.Deploying = func(dir string) {
		fmt.Fprintf(out, "%s (%s)\n", news, dir)

		news = "The lab may not be as it was; deploying it again"
	}

	f.Found = func(finding runner.Finding) { printFinding(out, finding, checks) }
}

func printFinding(out io.Writer, finding runner.Finding, checks map[string]string) {
	const margin = "          "

	description := plain.Line(finding.Description, 200)

	switch {
	case finding.Noticed:
		fmt.Fprintln(out, "noticed  ", description)
	case finding.Problem != "":
		fmt.Fprintf(out, "NOT MADE  %s\n%s%s\n", description, margin, plain.Line(finding.Problem, 1000))
	default:
		fmt.Fprintln(out, "MISSED   ", description)
	}

	for _, id := range finding.By {
		fmt.Fprintln(out, margin+strings.TrimSuffix("by "+id+": "+checks[id], ": "))
	}

	if finding.Suggestion != "" {
		fmt.Fprintln(out, margin+"add to verify: "+plain.Text(finding.Suggestion))
	}
}

func concludeProof(out io.Writer, proof *runner.Proof) error {
	noticed := 0

	for _, finding := range proof.Faults {
		if finding.Noticed {
			noticed++
		}
	}

	all := len(proof.Faults) + len(proof.Untried)

	if len(proof.Untried) > 0 {
		stopped := proof.Stopped
		fmt.Fprintf(out, "\nNot tried: %d of %s. The run's status is %s: %s\n", len(proof.Untried), plain.Count(all, "fault"), stopped.Status, plain.Text(stopped.Message))

		switch stopped.Status {
		case events.Interrupted:
			return exitInterrupted
		case events.Error:
			return exitLab
		default:
			return exitFailed
		}
	}

	fmt.Fprintf(out, "\nverify noticed %d of %s.\n", noticed, plain.Count(all, "fault"))

	if noticed < all {
		return exitFailed
	}

	return nil
}
