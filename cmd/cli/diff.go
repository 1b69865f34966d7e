package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/cmd/internal/shape"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

func diffCommand(catalog runner.Catalog) *cobra.Command {
	var asJSON bool
	var ignored []string
	// As VMs, the hosts of every driver get the same defaults.
	options := scenarios.Options{Driver: "libvirt", Drivers: underlay.Specs(catalog.Drivers), Secrets: &mask.Set{}}
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Show how two underlay files differ in shape",
		Long: `Show how the hosts and networks of two underlay files or scenarios differ, with
names, addresses, order and drivers aside.

The exit code is 0 if they have the same shape, and 1 if not.`,
		Args:              takes(2, 2),
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, files []string) error {
			for _, aspect := range ignored {
				if !slices.Contains(shape.Aspects, aspect) {
					return fmt.Errorf("--ignore: expected some of %s, found %q%s", strings.Join(shape.Aspects, ", "), aspect, suggest.Hint(aspect, shape.Aspects))
				}
			}
			sides, err := readEach(files, func(file string) (*scenarios.Underlay, error) { return loadShape(file, options) })
			if err != nil {
				return errors.New(options.Secrets.String(err.Error()))
			}
			diff := shape.Compare(sides[0], sides[1], ignored)
			out := options.Secrets.Writer(cmd.OutOrStdout())
			if asJSON {
				err = printJSON(out, diff)
			} else {
				_, err = fmt.Fprintln(out, strings.Join(diffText(diff, files, sides[0]), "\n"))
			}
			if err := errors.Join(err, out.Flush()); err != nil || diff.Same {
				return err
			}
			return exitFailed
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	flags.StringSliceVar(&ignored, "ignore", nil, "`ASPECTS` to leave aside: "+strings.Join(shape.Aspects, ", "))
	flags.StringArrayVar(&options.Vars, "var", nil, "give templates a value, as `K=V`")
	flags.StringArrayVar(&options.VarFiles, "vars", nil, "give templates the values of a YAML or JSON `FILE`")
	return cmd
}

func loadShape(file string, options scenarios.Options) (*scenarios.Underlay, error) {
	options.Problems = &diag.List{}
	loaded := scenarios.Load([]string{file}, options)
	var errs []error
	for _, problem := range options.Problems.All() {
		if problem.Severity == diag.Error { // a missing image or password is no matter here
			errs = append(errs, errors.New(problem.String()))
		}
	}
	if errs == nil && (loaded == nil || loaded.Form == scenarios.StepFile || loaded.Underlay == nil) {
		return nil, fmt.Errorf("%s: expected an underlay, found no hosts", file)
	} else if errs != nil {
		return nil, errors.Join(errs...)
	}
	return loaded.Underlay, nil
}

func diffText(diff shape.Diff, files []string, first *scenarios.Underlay) []string {
	lines := []string{fmt.Sprintf("The same shape: %s on %s.", plain.Count(len(first.Hosts), "host"), plain.Count(len(first.Networks), "network"))}
	if !diff.Same {
		lines = append([]string{"A is " + files[0], "B is " + files[1]}, diff.Lines()...)
	}
	if diff.Anonymized {
		lines = append(lines, "A file is anonymized, so uncommon words in roles, labels, taints and versions were not compared.")
	}
	return lines
}
