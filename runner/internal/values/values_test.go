package values_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/runner/internal/values"
)

func open(t *testing.T, path string, secrets *mask.Set) *values.Store {
	store, err := values.Open(path, secrets)
	require.NoError(t, err)

	t.Cleanup(func() { assert.NoError(t, store.Close()) })

	return store
}

func seeing(sight values.Sight) func(string) values.Sight {
	return func(string) values.Sight { return sight }
}

func TestValuesOutliveTheProcessAndTheRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "values.jsonl")
	first := open(t, path, &mask.Set{})

	for _, record := range []values.Record{
		{Capture: "DISK", Step: "1", Host: "b", Value: []byte("sdb")},
		{Capture: "DISK", Step: "1", Host: "a", Round: 1, Value: []byte("sda")},
		{Capture: "DISK", Step: "1", Host: "failed", Round: 1, Missing: true},
		{Secret: true, Value: []byte("hunter22")},
	} {
		require.NoError(t, first.Put(record))
	}

	secrets := &mask.Set{}
	resumed := open(t, path, secrets)
	assert.Equal(t, mask.Hidden, secrets.String("hunter22"))

	reused := open(t, path+".other", &mask.Set{})
	require.NoError(t, reused.Restore(values.Note{Values: resumed.Portable()}))

	for _, store := range []*values.Store{resumed, reused} {
		assert.Equal(t, "sdb", store.Visible("b", seeing(values.Everything))["DISK"])
		assert.Equal(t, "sda\nsdb", store.Visible("other", seeing(values.Everything))["DISK"])
		assert.Empty(t, store.Visible("failed", seeing(values.Everything)))
	}

	assert.Equal(t, "sda", resumed.Visible("other", seeing(values.LatestBatch))["DISK"])

	resumed.DropBefore(func(string) int { return 2 })
	assert.Empty(t, resumed.Visible("a", seeing(values.Everything)))
}
