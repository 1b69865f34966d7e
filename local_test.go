package seatrial_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial"
	"github.com/seatrial/seatrial/fixtures/tools"
	"github.com/seatrial/seatrial/internal/sh"
)

func TestAProgramsRehearsalRunsLocalStepsOnlyIfAllowedTo(t *testing.T) {
	ssh := tools.Path(t, "ssh")
	site := write(t, "underlay: {hosts: [{name: a, address: 192.0.2.1}]}\nsteps: [{cmd: echo there >note, hosts: a}]\n")

	// Each of these characters means something in an ssh_config.
	t.Setenv("SEATRIAL_HOME", filepath.Join(t.TempDir(), `100% "odd" home`))

	for _, allowed := range []bool{false, true} {
		fetched := filepath.Join(t.TempDir(), "fetched")

		lab, err := seatrial.Deploy(t.Context(), site, seatrial.Options{Driver: "local", AllowLocal: allowed, Out: t.TempDir()})
		require.NoError(t, err)

		_, stepErr := lab.Do(t.Context(), "local: |\n  "+sh.Quote(ssh)+` -F "$SEATRIAL_SSH_CONFIG" a cat note >`+sh.Quote(fetched))
		_, _ = lab.Close(false) // the step's error tells

		if !allowed {
			require.ErrorContains(t, stepErr, "this is a rehearsal")
			assert.NoFileExists(t, fetched)

			continue
		}

		require.NoError(t, stepErr)

		note, err := os.ReadFile(fetched)
		require.NoError(t, err)
		assert.Equal(t, "there\n", string(note))
	}
}
