package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/cmd/internal/capture"
	"github.com/seatrial/seatrial/cmd/internal/walk"
	"github.com/seatrial/seatrial/internal/plain"
)

// sentFiles is the arguments of `seatrial capture`, with the flags that say how to read them.
type sentFiles struct {
	capture.Ticket
	largestGiB int64
	found      capture.Findings
}

func (s *sentFiles) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.Host, "host", "", "the `NAME` of the host whose files do not tell it (default: that of their folder)")
	flags.BoolVar(&s.IgnoreLinks, "ignore-links", false, "pass over a link that leads out of a folder or archive, and do not refuse it")
	flags.Int64Var(&s.largestGiB, "max-unpacked", 0, "the `GIB` that one archive may unpack to (default: 4, or 200 times its size)")
}

// read also lists what became of each file.
func (s *sentFiles) read(ctx context.Context, cmd *cobra.Command) (err error) {
	const mostGiB = 1 << 20

	if cmd.Flags().Changed("max-unpacked") && (s.largestGiB < 1 || s.largestGiB > mostGiB) {
		return fmt.Errorf("--max-unpacked: expected 1 to %d GiB, found %d", mostGiB, s.largestGiB)
	}

	if s.Host != "" && len(s.Paths) == 0 {
		return errors.New("--host needs a file, folder or archive to read")
	}

	s.Largest = s.largestGiB << 30
	s.found, err = s.Read(ctx)

	switch {
	case errors.Is(err, walk.ErrLinkOut):
		return errors.New(plain.Line(err.Error(), 1000) + "; --ignore-links reads the rest")
	case errors.Is(err, walk.ErrTooLarge):
		return errors.New(plain.Line(err.Error(), 1000) + "; --max-unpacked raises that")
	case err != nil:
		return errors.New(plain.Line(err.Error(), 1000))
	}

	for _, line := range s.found.Account {
		fmt.Fprintln(cmd.ErrOrStderr(), plain.Line(line, 2000))
	}

	return nil
}
