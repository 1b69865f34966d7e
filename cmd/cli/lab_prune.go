package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/runner"
)

// imagePruner is the libvirt driver.
type imagePruner interface {
	PruneImages(ctx context.Context, uri, knownHosts string, dryRun bool, found func(path string, bytes int64)) error
}

func labPruneCommand(catalog runner.Catalog) *cobra.Command {
	var dryRun bool

	cmd := &cobra.Command{
		Use:   "prune [URI]",
		Short: "Remove the uploaded images that no lab uses",
		Long: `Remove the images that seatrial has uploaded to a libvirt hypervisor and that no lab, domain
or disk there uses, whoever made it. The default URI is $LIBVIRT_DEFAULT_URI, else qemu:///system.`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			pruner, ok := catalog.Drivers["libvirt"].(imagePruner)
			if !ok {
				return errors.New("this binary has no libvirt driver")
			}

			uri := ""
			if len(args) > 0 {
				uri = args[0]
			}

			return pruneImages(cmd, pruner, uri, dryRun)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the images, and remove nothing")

	return cmd
}

func pruneImages(cmd *cobra.Command, pruner imagePruner, uri string, dryRun bool) error {
	dir, err := home()
	if err != nil {
		return err
	}

	knownHosts := filepath.Join(dir, "known_hosts", "prune")
	if err := os.MkdirAll(filepath.Dir(knownHosts), 0o700); err != nil {
		return err
	}

	verb := "Removed"
	if dryRun {
		verb = "Would remove"
	}

	var count int
	var total int64
	ctx, _ := interrupts()

	err = pruner.PruneImages(ctx, uri, knownHosts, dryRun, func(path string, bytes int64) {
		count++
		total += bytes
		fmt.Fprintf(cmd.OutOrStdout(), "%s (%s)\n", plain.Text(path), mebibytes(bytes))
	})
	if ctx.Err() != nil {
		return exitInterrupted
	}
	if err != nil {
		return err
	}

	fmt.Fprintf(cmd.OutOrStdout(), "%s %s, %s in all.\n", verb, plain.Count(count, "image"), mebibytes(total))

	return nil
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
