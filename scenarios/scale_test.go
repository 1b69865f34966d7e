package scenarios_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/scenarios"
)

func TestMatchingAllocatesNothingForEachHost(t *testing.T) {
	hosts := make([]scenarios.Host, 10_000)
	for i := range hosts {
		hosts[i] = scenarios.Host{Name: fmt.Sprintf("n%05d", i), Roles: []string{"compute"}}
	}

	selector, err := scenarios.ParseSelector("role:compute and not (n09999 or role:idle or x*)")
	require.NoError(t, err)

	allocations := testing.AllocsPerRun(1, func() {
		picked, err := selector.Match(hosts, nil)
		require.NoError(t, err)
		assert.Len(t, picked, len(hosts)-1)
		assert.Equal(t, []string{"role:idle", "x*"}, selector.Idle(hosts))
	})

	assert.Less(t, allocations, 200.0)
}
