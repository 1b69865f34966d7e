package cli

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/scenarios/examples"
)

func initCommand() *cobra.Command {
	names, _ := fs.Glob(examples.Files, "*")
	var example string
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a scenario.yaml that runs at once",
		Args:  takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(names, example) {
				return fmt.Errorf("--example: expected %s, found %q%s", strings.Join(names, " or "), example, suggest.Hint(example, names))
			}
			dir := append(args, ".")[0]
			if err := writeExample(example, dir); err != nil {
				return err
			}

			fmt.Fprintf(cmd.OutOrStdout(), "Wrote the example %s. To run it: %s\n", example, howToRun(example, dir))

			return nil
		},
	}
	cmd.Flags().StringVar(&example, "example", "hello", "the `NAME` of the example: "+strings.Join(names, " or "))
	_ = cmd.RegisterFlagCompletionFunc("example", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func howToRun(example, dir string) string {
	run := "seatrial run " + sh.Quote(filepath.Join(dir, "scenario.yaml"))

	needsTools := slices.Contains([]string{"k8s-contrail", "day2", "own-tools"}, example)
	if !needsTools || os.Getenv(toolsVariable) != "" {
		return run
	}

	return "seatrial tools " + sh.Quote(filepath.Join(dir, toolsFolder)) + " && " + run
}

// writeExample writes nothing if any of its files is there already.
func writeExample(name, dir string) error {
	sources, err := exampleFiles(name)
	if err != nil {
		return err
	}
	paths := slices.Sorted(maps.Keys(sources))
	for _, path := range paths {
		if _, missing := os.Lstat(filepath.Join(dir, path)); missing == nil {
			return fmt.Errorf("%s already exists, and init replaces nothing", filepath.Join(dir, path))
		}
	}
	for _, path := range paths {
		content, err := examples.Files.ReadFile(sources[path])
		if err != nil {
			return err
		}
		target := filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(target, content, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// exampleFiles maps each path of an example to the embedded file that goes there.
// Its shared.txt, if it has one, lists files of other examples as EXAMPLE/PATH.
func exampleFiles(name string) (map[string]string, error) {
	shared, _ := examples.Files.ReadFile(name + "/shared.txt")
	all := strings.Fields(string(shared))
	err := fs.WalkDir(examples.Files, name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path != name+"/shared.txt" {
			all = append(all, path)
		}
		return err
	})
	sources := map[string]string{}
	for _, source := range all {
		_, path, _ := strings.Cut(source, "/")
		sources[path] = source
	}
	return sources, err
}
