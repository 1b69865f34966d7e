package baremetal_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/cli"
	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/jsonl"
	"github.com/seatrial/seatrial/underlay"
)

// toldAt returns when the run in out first told of such progress.
func toldAt(r *cli.Runner, prefix string) (at time.Time) {
	// A journal that is not there yet has told nothing.
	_, _ = jsonl.Read(filepath.Join(r.Dir, "out", events.FileName), func(event events.Event) error {
		if at.IsZero() && event.Type == events.Progress && strings.HasPrefix(event.Message, prefix) {
			at = event.Time
		}

		return nil
	})

	return at
}

// enqueue returns once the run waits in the queue.
func enqueue(t *testing.T, r *cli.Runner) *cli.Process {
	t.Helper()

	run := start(r, "--wait-for-lab", "7m")
	require.Eventually(t, func() bool { return !toldAt(r, "waiting").IsZero() }, 2*time.Minute, 20*time.Millisecond)

	return run
}

func machines(t *testing.T, r *cli.Runner, file string) (rack underlay.Rack) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(r.Expect(0, "lab", "machines", file, "--json").Stdout), &rack))

	return rack
}

func aLargeJobIsNotOvertaken(t *testing.T, s shared) {
	holder := s.user("holder", "5m", []int{0}, idle)
	holder.Expect(0, "lab", "up", "scenario.yaml")

	large := s.user("large", "5m", []int{0, 1}, idle)
	largeRun := enqueue(t, large)

	small := s.user("small", "5m", []int{1}, idle)
	assert.Regexp(t, `h1 is due to \S+ \(lab large, .*\), who has waited since`, small.Expect(3, "run", "scenario.yaml").Stdout)
	smallRun := enqueue(t, small)

	s.user("elsewhere", "5m", []int{2}, idle).Expect(0, "run", "scenario.yaml")
	holder.Expect(0, "run", "scenario.yaml", "--lab", "holder") // a reservation is its owner's, whoever waits

	listed := large.Expect(0, "lab", "machines", "scenario.yaml").Stdout
	assert.Regexp(t, `(?s)h0 +reserved +\S+ \(lab holder.*h1 +free.*\n1 +\S+ \(lab large.*h0, h1\n2 +\S+ \(lab small`, listed)

	holder.Expect(0, "lab", "down", "holder")
	assert.Zero(t, largeRun.End().Code)
	assert.Zero(t, smallRun.End().Code)
	assert.True(t, toldAt(large, "leased h0, h1").Before(toldAt(small, "leased h1")))
	assert.Empty(t, machines(t, large, "scenario.yaml").Waiters)
}

func aDeadWaiterLeavesTheQueue(t *testing.T, s shared) {
	holder := s.user("holder", "5m", []int{4}, idle)
	holder.Expect(0, "lab", "up", "scenario.yaml")

	interrupted := enqueue(t, s.user("interrupted", "5m", []int{4}, idle))
	require.NoError(t, interrupted.Process.Signal(os.Interrupt))
	interrupted.End()
	assert.Empty(t, machines(t, holder, "scenario.yaml").Waiters)

	// It would expire only after the next waiter has given up.
	killed := enqueue(t, s.user("killed", "30m", []int{4}, idle))
	next := enqueue(t, s.user("next", "5m", []int{4}, idle))
	require.NoError(t, killed.Process.Kill())
	killed.End()

	holder.Expect(0, "lab", "down", "holder")
	assert.Zero(t, next.End().Code)
}

func twentyRunnersShareASoundRack(t *testing.T, s shared) {
	used, _ := twentyRunnersShare(t, newPool(t, s, 6))

	assert.Equal(t, []string{"m0", "m1", "m2", "m3", "m4", "m5"}, used)
}

func twentyRunnersShareARackWithADeadBMC(t *testing.T, s shared) {
	pool := newPool(t, s, 6)
	pool.keys[2] = deadBMC(t)

	used, after := twentyRunnersShare(t, pool)

	assert.Equal(t, []string{"m0", "m1", "m3", "m4", "m5"}, used)
	require.NotNil(t, after.Machines[2].Aside)
	assert.Contains(t, after.Machines[2].Aside.Reason, "power of n")
}

// twentyRunnersShare sees that all finish, in order. It returns the machines that they have used, and the rack as they left it.
func twentyRunnersShare(t *testing.T, pool *pool) ([]string, underlay.Rack) {
	// mkdir fails for the second of two who are on one machine, which is known by the address that was called.
	const steps = `steps:
  - {hosts: all, cmd: 'set -- $SSH_CONNECTION; mkdir "on-$3" && sleep 0.2'}
  - {hosts: all, cmd: 'set -- $SSH_CONNECTION; rmdir "on-$3"'}`

	rack := pool.write()

	// Its machines are powered through no BMC, so it holds a dead one too.
	gate := pool.shared.user("gate", "5m", []int{0, 1, 2, 3, 4, 5}, idle)
	gate.Expect(0, "lab", "up", "scenario.yaml")

	random := rand.New(rand.NewPCG(1, 2))

	var users []*cli.Runner
	var runs []*cli.Process

	for range 20 {
		user := pool.user(fmt.Sprintf(`{name: "n[1-%d]", any_of: %s}`, 1+random.IntN(3), rack), steps)
		users = append(users, user)
		runs = append(runs, enqueue(t, user))
	}

	assert.Len(t, machines(t, users[0], rack).Waiters, 20)
	gate.Expect(0, "lab", "down", "gate")

	var served []time.Time

	used := map[string]bool{}

	for i, run := range runs {
		out := run.End()
		require.Zero(t, out.Code, out)

		served = append(served, toldAt(users[i], "leased"))

		for _, machine := range users[i].Result("out").Machines {
			used[machine] = true
		}
	}

	assert.True(t, slices.IsSortedFunc(served, time.Time.Compare), "served at %v", served)

	after := machines(t, users[0], rack)
	assert.Empty(t, after.Waiters)

	for _, machine := range after.Machines {
		assert.Equal(t, "free", machine.State)
		assert.Equal(t, used[machine.Name], machine.Aside == nil, machine.Name)
	}

	return slices.Sorted(maps.Keys(used)), after
}
