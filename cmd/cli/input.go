package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner"
)

// inputFlags adds the flags of every command that loads a file.
func inputFlags(cmd *cobra.Command, input *runner.Input) {
	flags := cmd.Flags()
	underlayFlag(cmd, &input.Underlay, "take the hosts from this `FILE`, not from the scenario")
	flags.StringVar(&input.Driver, "driver", "", "rehearse with this driver `NAME` for every host: sandbox, libvirt or local")
	flags.StringArrayVar(&input.Vars, "var", nil, "give templates a value, as `K=V`")
	flags.StringArrayVar(&input.VarFiles, "vars", nil, "give templates the values of a YAML or JSON `FILE`")
	flags.StringArrayVar(&input.Only, "only", nil, "take only the cells of the matrix that have `K=V`")
	_ = cmd.RegisterFlagCompletionFunc("driver", cobra.FixedCompletions([]string{"sandbox", "libvirt", "local"}, cobra.ShellCompDirectiveNoFileComp))
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml", "feature"}, cobra.ShellCompDirectiveFilterFileExt)
}

func underlayFlag(cmd *cobra.Command, file *string, usage string) {
	cmd.Flags().Var(underlayFile{cmd, file}, "underlay", usage)
}

// underlayFile is a string flag that warns when it is given again, since users expect the files to be merged.
type underlayFile struct {
	cmd  *cobra.Command
	file *string
}

func (u underlayFile) String() string { return *u.file }
func (u underlayFile) Type() string   { return "string" }

func (u underlayFile) Set(file string) error {
	if earlier := *u.file; earlier != "" && earlier != file {
		u.cmd.PrintErrln(plain.Text("warning: --underlay " + earlier + " is ignored, since only the last --underlay counts; a file adds to another with `from`"))
	}

	*u.file = file

	return nil
}

func selectionFlags(cmd *cobra.Command, input *runner.Input) {
	flags := cmd.Flags()
	flags.StringVar(&input.From, "from", "", "start at the `STEP` with this id or description")
	flags.StringVar(&input.Until, "until", "", "stop after the `STEP` with this id or description")
	flags.StringSliceVar(&input.Tags, "tags", nil, "run only the steps with one of these `TAGS`")
}

func reimageFlag(cmd *cobra.Command, allowed *bool) {
	cmd.Flags().BoolVar(allowed, "allow-reimage", false, "let physical machines be wiped where that is asked for")
}

func waitFlag(cmd *cobra.Command, patience *time.Duration) {
	cmd.Flags().DurationVar(patience, "wait-for-lab", 0, "wait this `DURATION`, such as 2h, for machines that another run has leased")
}

func withFiles(input runner.Input, files ...string) runner.Input {
	input.Files = files
	return input
}

// tell prints a plan's problems, and returns an error if any is one.
func tell(cmd *cobra.Command, plan *runner.Plan) error {
	if text := plan.Problems.Error(); text != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), plain.Text(plan.Secrets.String(text)))
	}
	if plan.Problems.Err() != nil {
		return exitUsage
	}
	return nil
}

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
