package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner"
)

func planCommand(catalog runner.Catalog) *cobra.Command {
	var input runner.Input
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "plan FILE",
		Short: "Print the hosts and steps as they would run",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, files []string) error {
			outlines, err := outlinesOf(cmd, catalog, withFiles(input, files...))
			if err != nil {
				return err
			}

			if asJSON {
				return printOutlinesJSON(cmd.OutOrStdout(), outlines)
			}

			return printOutlines(cmd.OutOrStdout(), outlines)
		},
	}
	inputFlags(cmd, &input)
	selectionFlags(cmd, &input)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// table writes rows in columns. A row of no cells starts the columns anew.
type table struct{ *tabwriter.Writer }

func newTable(out io.Writer) table { return table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	for i := range cells {
		cells[i] = plain.Line(cells[i], 1000)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

func printOutline(out io.Writer, outline runner.Outline) error {
	t := newTable(out)
	t.row(fmt.Sprintf("%s: %s, %s", withCell(outline.Name, outline.Variant), plain.Count(len(outline.Hosts), "host"), plain.Count(len(outline.Steps), "step")))
	section := func(rows int, heads ...string) {
		if rows > 0 {
			t.row()
			t.row(heads...)
		}
	}
	section(len(outline.Networks), "NETWORK", "CIDR")
	for _, network := range outline.Networks {
		t.row(network.Name, network.CIDR)
	}
	section(len(outline.Hosts), "HOST", "DRIVER", "ADDRESS", "ROLES")
	for _, host := range outline.Hosts {
		if host.Provision != "" {
			host.Driver += " (wiped by " + host.Provision + ")"
		}
		t.row(host.Name, host.Driver, host.Address, strings.Join(host.Roles, ", "))
	}
	section(len(outline.Steps), "STEP", "SOURCE", "KIND", "HOSTS", "DESCRIPTION")
	for _, step := range outline.Steps {
		t.row(step.ID, step.Source, step.Kind, plain.Some(step.Hosts, 3), step.Description+remarks(step))
	}
	return t.Flush()
}

func remarks(step runner.OutlineStep) string {
	var all []string
	if step.Retry.Count > 1 {
		all = append(all, fmt.Sprintf("%d tries", step.Retry.Count))
	}
	if step.Retry.For > 0 {
		all = append(all, "tries for "+plain.Duration(time.Duration(step.Retry.For*float64(time.Second))))
	}
	if step.When != "" {
		all = append(all, "conditional")
	}
	if step.SkipFail {
		all = append(all, "may fail")
	}
	if len(all) == 0 {
		return ""
	}
	return " (" + strings.Join(all, ", ") + ")"
}
