package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/cmd/internal/anonymize"
	"github.com/seatrial/seatrial/cmd/internal/capture"
	"github.com/seatrial/seatrial/cmd/internal/fit"
	"github.com/seatrial/seatrial/cmd/internal/topology"
	"github.com/seatrial/seatrial/internal/atomicfile"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/runner"
)

// capturing is one run of `seatrial capture`.
type capturing struct {
	captureSources
	out, mappingFile string
	images           []string
	anonymize        bool
	keep             []string
	limits           fit.Limits
}

func captureCommand(catalog runner.Catalog) *cobra.Command {
	c := &capturing{captureSources: captureSources{catalog: catalog, secrets: &mask.Set{}}}
	cmd := &cobra.Command{
		Use:   "capture [PATH...]",
		Short: "Write an underlay file that rebuilds a site as VMs",
		Long: `Read a site's hosts and networks from one or more sources, and write an underlay
file of VMs on isolated networks. Nothing is changed at the site, and no credential
is captured. What could not be read is listed at the top of the file.

Each PATH is a file, folder or archive, as a ticket holds them: sosreports,
must-gather and troubleshoot bundles, Ansible facts and inventories, the output
of ip, netplan, Contrail's instances.yaml, Kubernetes nodes and Salt grains.
Reading them contacts nothing and unpacks nothing.

The exit code is 3 if a host gave no answer. The file is then written without it.`,
		Example: `  seatrial capture ticket.tar.gz -o site.yaml
  seatrial capture --inventory hosts.ini --kubeconfig admin.conf -o site.yaml
  seatrial capture --grains grains.json --network 10.0.0.0/24 --anonymize -o site.yaml
  seatrial capture --from site.yaml --fit cpus=16,memory=64GiB -o small.yaml`,
		Args: cobra.ArbitraryArgs,
		RunE: c.run,
	}
	c.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&c.out, "output", "o", "", "write to this `FILE`, and not to standard output")
	flags.StringArrayVar(&c.images, "image", nil, "the image of an OS, as `OS=PATH`; default=PATH serves any other")
	flags.BoolVar(&c.anonymize, "anonymize", false, "replace names, domains, addresses, MACs and UUIDs")
	flags.StringVar(&c.mappingFile, "mapping", "", "the `FILE` that records what --anonymize replaced (default: beside the output)")
	flags.StringSliceVar(&c.keep, "keep", nil, "`WORDS` and domains that --anonymize leaves as they are")
	flags.Var(&c.limits.Budget, "fit", "shrink the site to these totals, as in cpus=16,memory=64GiB,disk=500GiB")
	flags.IntVar(&c.limits.PerRole, "max-per-role", 0, "keep at most `N` hosts of each role, beside quorums and one of each kind")
	flags.StringSliceVar(&c.limits.Quorums, "quorum", nil, "further `ROLES` that keep all their hosts")
	return cmd
}

func (c *capturing) run(cmd *cobra.Command, paths []string) error {
	c.sent.Paths = paths

	images, mapping, err := c.prepare(cmd)
	if err != nil {
		return err
	}
	ctx, _ := interrupts()
	sources, err := c.read(ctx, cmd)
	if ctx.Err() != nil {
		return exitInterrupted
	} else if err != nil {
		return err
	}
	if err := errors.Join(mayWrite(c.out, c.sent.found.Used), mayWrite(c.mappingFile, c.sent.found.Used)); err != nil {
		return err
	}
	say := func(format string, args ...any) {
		fmt.Fprintln(cmd.ErrOrStderr(), plain.Line(c.secrets.String(fmt.Sprintf(format, args...)), 1000))
	}
	var verdict error
	for _, source := range sources {
		for _, silent := range source.Silent {
			say("cannot read %s: %v", silent.Host, silent.Why)
			verdict = exitLab
		}
	}
	site := capture.Assemble(sources, c.subnets)
	if len(site.Hosts) == 0 {
		return labError{errors.New("no host was captured, so nothing is written")}
	}
	if err := fit.Shrink(site, c.limits); err != nil {
		return err
	}
	for _, line := range topology.Summary(site.Unread) {
		say("not captured: %s", line)
	}
	for _, line := range topology.Lines(site.Disputed) {
		say("the sources disagree: %s", line)
	}
	for _, line := range topology.Summary(site.Shrunk) {
		say("shrunk: %s", line)
	}
	for system := range images {
		if systems := site.Systems(); system != topology.DefaultImage && !slices.Contains(systems, system) {
			say("warning: --image: no host has the OS %s%s", system, suggest.Hint(system, systems))
		}
	}
	if c.anonymize {
		keep := anonymize.NewKeep(c.keep)
		kept, err := mapping.Apply(site, keep)
		if err != nil {
			return err
		}
		if unused := keep.Unused(); len(unused) > 0 {
			say("warning: --keep: nothing that would be replaced is named %s", strings.Join(unused, ", "))
		}
		// The mapping goes first: a capture without it could not be read back.
		if err := mapping.Save(c.mappingFile); err != nil {
			return err
		}
		say("The mapping is in %s. Do not share it.", c.mappingFile)
		if len(kept) > 0 {
			say("These words of roles are kept; see that they name nobody: %s", strings.Join(kept, ", "))
		}
	}
	if c.out == "" {
		_, err = cmd.OutOrStdout().Write(site.YAML(images))
	} else {
		err = atomicfile.Write(c.out, site.YAML(images), 0o644)
	}
	if err != nil {
		return err
	}
	say("Captured %s on %s.", plain.Count(len(site.Hosts), "host"), plain.Count(len(site.Networks), "network"))
	return verdict
}

// prepare finds the mistakes in the flags before any host is asked.
func (c *capturing) prepare(cmd *cobra.Command) (images map[string]string, mapping *anonymize.Mapping, err error) {
	if c.out == "-" {
		c.out = ""
	}
	switch {
	case cmd.Flags().Changed("max-per-role") && c.limits.PerRole < 1:
		return nil, nil, fmt.Errorf("--max-per-role: expected at least 1, found %d", c.limits.PerRole)
	case !c.anonymize && (c.mappingFile != "" || len(c.keep) > 0):
		return nil, nil, errors.New("--mapping and --keep need --anonymize")
	case c.anonymize && c.mappingFile == "" && c.out == "":
		return nil, nil, errors.New("--anonymize needs -o FILE or --mapping FILE, to have a place for the mapping")
	case c.anonymize && c.mappingFile == "":
		c.mappingFile = strings.TrimSuffix(c.out, filepath.Ext(c.out)) + ".mapping.json"
	}
	if err := errors.Join(mayWrite(c.out, append(c.files(), c.mappingFile)), mayWrite(c.mappingFile, c.files())); err != nil {
		return nil, nil, err
	}
	images = map[string]string{}
	for _, given := range c.images {
		system, path, _ := strings.Cut(given, "=")
		if system == "" || path == "" || strings.Contains(path, "://") {
			return nil, nil, errors.New("--image: expected OS=PATH; write a URL into the file's images, with its checksum")
		}
		// In the file a path starts at the file's folder.
		if images[system] = path; filepath.Dir(c.out) != "." && !strings.HasPrefix(path, "~") {
			images[system], _ = filepath.Abs(path)
		}
	}
	if c.anonymize {
		mapping, err = anonymize.Open(c.mappingFile)
	}
	return images, mapping, err
}

// mayWrite refuses a path that cannot be replaced, or that is one of the others.
func mayWrite(path string, others []string) error {
	if path == "" {
		return nil
	}
	if dir, err := os.Stat(filepath.Dir(path)); err != nil || !dir.IsDir() {
		return fmt.Errorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
	}
	target, err := os.Stat(path)
	if err == nil && !target.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is no plain file", path)
	}
	for _, other := range others {
		if info, _ := os.Stat(other); filepath.Clean(other) == filepath.Clean(path) || os.SameFile(target, info) {
			return fmt.Errorf("cannot write %s: the capture needs that file itself", path)
		}
	}
	return nil
}
