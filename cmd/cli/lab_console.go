package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/underlay"
)

// leaveKey is Ctrl-], as in telnet and virsh.
const leaveKey = 0x1d

func labConsoleCommand(catalog runner.Catalog) *cobra.Command {
	return &cobra.Command{
		Use:   "console LAB HOST",
		Short: "Attach to the serial console of a VM or a machine; Ctrl-] leaves it",
		Args:  takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withLab(catalog, args[0], underlay.Visit, func(ctx context.Context, lab *underlay.Lab, _ *mask.Set) error {
				lab.Warn = func(message string) { fmt.Fprintf(cmd.ErrOrStderr(), "%s\r\n", message) }

				return attachConsole(ctx, cmd, lab, args[1])
			})
		},
	}
}

func attachConsole(ctx context.Context, cmd *cobra.Command, lab *underlay.Lab, host string) error {
	ctx, leave := context.WithCancel(ctx)
	defer leave()

	input := int(os.Stdin.Fd())

	if before, err := term.MakeRaw(input); err == nil {
		defer func() { _ = term.Restore(input, before) }()

		fmt.Fprintf(cmd.ErrOrStderr(), "The console of %s. Ctrl-] leaves it.\r\n", host)
	}

	keys, typing := io.Pipe()
	defer keys.Close()

	go passKeys(typing, leave)

	return lab.AttachConsole(ctx, host, keys, cmd.OutOrStdout())
}

// passKeys lets the console go on when the input ends, so that it can be logged with none.
func passKeys(console io.Writer, leave func()) {
	pending := make(chan []byte, 64)
	defer close(pending)

	// A console that takes no keys must not keep the last one from being read.
	go func() {
		for keys := range pending {
			_, _ = console.Write(keys) // it fails only once the console is left
		}
	}()

	for {
		buffer := make([]byte, 4<<10)

		size, err := os.Stdin.Read(buffer)
		keys, _, leaves := bytes.Cut(buffer[:size], []byte{leaveKey})

		select {
		case pending <- keys:
		default:
		}

		if leaves {
			leave()
		}

		if leaves || err != nil {
			return
		}
	}
}
