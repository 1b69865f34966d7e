package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/cmd/internal/capture"
	"github.com/seatrial/seatrial/cmd/internal/shape"
	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/smallfile"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

const largestCapture = 256 << 20

// diffing is one run of `seatrial diff`.
type diffing struct {
	catalog runner.Catalog
	options scenarios.Options
	lab     string
	ignored []string
	asJSON  bool
}

// diffSide is a file or a lab that is compared.
type diffSide struct {
	name      string
	underlay  *scenarios.Underlay
	ofSandbox bool
}

func diffCommand(catalog runner.Catalog) *cobra.Command {
	// As VMs, the hosts of every driver get the same defaults.
	d := &diffing{catalog: catalog, options: scenarios.Options{Driver: "libvirt", Drivers: underlay.Specs(catalog.Drivers), Secrets: &mask.Set{}}}

	cmd := &cobra.Command{
		Use:   "diff A [B]",
		Short: "Show how two underlay files, or a file and its lab, differ in shape",
		Long: `Show how the hosts and networks of two underlay files or scenarios differ, with
names, addresses, order and drivers aside. Without B, the hosts of A's lab are read
as they are now. Against a sandbox, only what a sandbox can copy is compared.

The exit code is 0 if they have the same shape, and 1 if not.`,
		Example: `  seatrial diff before.yaml after.yaml
  seatrial diff site.yaml`,
		Args:              takes(1, 2),
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE:              d.run,
	}

	flags := cmd.Flags()
	flags.StringVar(&d.lab, "lab", "", "compare A with the lab of this `NAME`, and not with its own")
	flags.BoolVar(&d.asJSON, "json", false, "print JSON")
	flags.StringSliceVar(&d.ignored, "ignore", nil, "`ASPECTS` to leave aside: "+strings.Join(shape.Aspects, ", "))
	flags.StringArrayVar(&d.options.Vars, "var", nil, "give templates a value, as `K=V`")
	flags.StringArrayVar(&d.options.VarFiles, "vars", nil, "give templates the values of a YAML or JSON `FILE`")

	return cmd
}

func (d *diffing) run(cmd *cobra.Command, files []string) error {
	for _, aspect := range d.ignored {
		if !slices.Contains(shape.Aspects, aspect) {
			return fmt.Errorf("--ignore: expected some of %s, found %q%s", strings.Join(shape.Aspects, ", "), aspect, suggest.Hint(aspect, shape.Aspects))
		}
	}

	if d.lab != "" && len(files) == 2 {
		return errors.New("expected a second file or --lab, found both")
	}

	sides, err := readEach(files, d.readFile)
	if err != nil {
		return errors.New(d.options.Secrets.String(err.Error()))
	}

	if len(sides) == 1 {
		lab, err := d.readLab(cmp.Or(d.lab, files[0]))
		if err != nil {
			return err
		}

		sides = append(sides, lab)
	}

	// Two captures of sandboxes are alike in kind, and are compared in full.
	compare := shape.Compare
	if sides[0].ofSandbox != sides[1].ofSandbox || len(files) == 1 && sides[1].ofSandbox {
		compare = shape.CompareCopy
	}

	diff := compare(sides[0].underlay, sides[1].underlay, d.ignored)

	out := d.options.Secrets.Writer(cmd.OutOrStdout())
	if d.asJSON {
		err = printJSON(out, diff)
	} else {
		_, err = fmt.Fprintln(out, strings.Join(diffText(diff, sides[0], sides[1]), "\n"))
	}

	if err := errors.Join(err, out.Flush()); err != nil || diff.Same {
		return err
	}

	return exitFailed
}

func (d *diffing) readFile(file string) (diffSide, error) {
	loaded, err := loadShape(file, d.options)
	if err != nil {
		return diffSide{}, err
	}

	ofSandbox, err := isOfSandbox(file)

	return diffSide{name: file, underlay: loaded, ofSandbox: ofSandbox}, err
}

// isOfSandbox reports whether a file is the capture of a sandbox lab.
func isOfSandbox(file string) (bool, error) {
	text, err := smallfile.Text(file, largestCapture)

	return topology.IsOfSandbox(text), err
}

// readLab captures a lab. A host that gives no answer is an error, since it would show as a difference.
func (d *diffing) readLab(name string) (side diffSide, err error) {
	err = withLab(d.catalog, name, underlay.Visit, func(ctx context.Context, lab *underlay.Lab, _ *mask.Set) error {
		if err := lab.Attach(ctx); err != nil {
			return labError{err}
		}

		source := capture.Hosts(ctx, lab.Hosts, lab.State().Networks)
		if len(source.Silent) > 0 {
			return labError{fmt.Errorf("cannot read %s: %w", source.Silent[0].Host, source.Silent[0].Why)}
		}

		site := capture.Assemble([]capture.Source{source}, nil)
		side = diffSide{
			name:      "the lab " + lab.State().Name,
			underlay:  &scenarios.Underlay{Networks: site.Networks, Hosts: site.Hosts},
			ofSandbox: site.OfSandbox,
		}

		return nil
	})

	return side, err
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

func diffText(diff shape.Diff, a, b diffSide) []string {
	lines := []string{fmt.Sprintf("The same shape: %s on %s.", plain.Count(len(a.underlay.Hosts), "host"), plain.Count(len(a.underlay.Networks), "network"))}
	if !diff.Same {
		lines = append([]string{"A is " + a.name, "B is " + b.name}, diff.Lines()...)
	}
	if diff.Sandbox {
		lines = append(lines, "One is a sandbox, so systems, versions and sizes were not compared, and bonds and VLANs count as plain links.")
	}
	if diff.Anonymized {
		lines = append(lines, "A file is anonymized, so uncommon words in roles, labels, taints and versions were not compared.")
	}
	return lines
}
