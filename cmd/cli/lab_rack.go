package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

func labRackCommands(catalog runner.Catalog) []*cobra.Command {
	return []*cobra.Command{labMachinesCommand(catalog), labSetAsideCommand(catalog), labPutBackCommand(catalog)}
}

// loadRack reads the machines of a rack's file, or those that a scenario may use.
func loadRack(cmd *cobra.Command, catalog runner.Catalog, input runner.Input, file string) (underlay.Store, scenarios.Underlay, error) {
	store, err := labStore(catalog)
	if err != nil {
		return store, scenarios.Underlay{}, err
	}

	plan := catalog.Prepare(withFiles(input, file), runner.ToShow)
	if err := tell(cmd, plan); err != nil {
		return store, scenarios.Underlay{}, err
	}

	if plan.Scenario.Underlay == nil {
		return store, scenarios.Underlay{}, fmt.Errorf("expected an underlay in %s, found none", file)
	}

	return store, *plan.Scenario.Underlay, nil
}

func labMachinesCommand(catalog runner.Catalog) *cobra.Command {
	var input runner.Input
	var asJSON bool

	cmd := &cobra.Command{
		Use:   "machines FILE",
		Short: "List who holds a rack's machines, who waits, and what is set aside",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, machines, err := loadRack(cmd, catalog, input, args[0])
			if err != nil {
				return err
			}

			ctx, _ := interrupts()

			rack, err := store.Rack(ctx, machines)
			if err != nil {
				return err
			}

			if !asJSON {
				return printRack(cmd.OutOrStdout(), rack)
			}

			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")

			return encoder.Encode(struct {
				Version int `json:"version"`
				underlay.Rack
			}{1, rack})
		},
	}

	inputFlags(cmd, &input)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")

	return cmd
}

func printRack(to io.Writer, rack underlay.Rack) error {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MACHINE\tSTATE\tBY\tSINCE\tNOTE")

	for _, machine := range rack.Machines {
		note := ""
		if !machine.Until.IsZero() {
			note = "until " + minute(machine.Until)
		}

		if machine.Aside == nil || machine.Holder != "" {
			printCells(table, machine.Name, machine.State, machine.Holder, minute(machine.Since), note)
		}

		if aside := machine.Aside; aside != nil {
			printCells(table, machine.Name, "set aside", aside.By, minute(aside.Since), aside.Reason)
		}
	}

	if len(rack.Waiters) > 0 {
		fmt.Fprintln(table, "\nPLACE\tWAITING\tSINCE\tFOR")
	}

	for i, waiter := range rack.Waiters {
		printCells(table, fmt.Sprint(i+1), waiter.Holder, minute(waiter.Since), waiter.Wants)
	}

	return table.Flush()
}

// printCells keeps what other users wrote from moving the cursor or the columns.
func printCells(table io.Writer, cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.Join(strings.Fields(plain.Text(cell)), " ")
	}

	fmt.Fprintln(table, strings.Join(cells, "\t"))
}

func minute(at time.Time) string {
	if at.IsZero() {
		return ""
	}

	return at.Local().Format("2006-01-02 15:04")
}

func labSetAsideCommand(catalog runner.Catalog) *cobra.Command {
	var input runner.Input

	cmd := &cobra.Command{
		Use:   "set-aside FILE MACHINE REASON",
		Short: "Keep a rack's machine from the hosts with any_of",
		Args:  takes(3, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			if strings.TrimSpace(args[2]) == "" {
				return errors.New("expected a reason that tells others why, found none")
			}

			return setAside(cmd, catalog, input, args[0], args[1], args[2])
		},
	}

	inputFlags(cmd, &input)

	return cmd
}

func labPutBackCommand(catalog runner.Catalog) *cobra.Command {
	var input runner.Input

	cmd := &cobra.Command{
		Use:   "put-back FILE MACHINE",
		Short: "Let the hosts with any_of have a machine that was set aside",
		Args:  takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return setAside(cmd, catalog, input, args[0], args[1], "")
		},
	}

	inputFlags(cmd, &input)

	return cmd
}

func setAside(cmd *cobra.Command, catalog runner.Catalog, input runner.Input, file, machine, reason string) error {
	store, machines, err := loadRack(cmd, catalog, input, file)
	if err != nil {
		return err
	}

	ctx, _ := interrupts()

	if err := store.SetAside(ctx, machines, machine, reason); err != nil {
		return err
	}

	if reason == "" {
		fmt.Fprintf(cmd.OutOrStdout(), "%s is back in the rack.\n", machine)
	} else {
		fmt.Fprintf(cmd.OutOrStdout(), "%s is set aside. A run that has it now keeps it.\n", machine)
	}

	return nil
}
