package suite_test

import (
	"context"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/runner/internal/suite"
)

// startMinutes schedules jobs of one minute on these machines, and returns when each started.
func startMinutes(ctx context.Context, limit int, machines ...[]string) (minutes, notStarted []int) {
	began := time.Now()
	minutes = make([]int, len(machines))

	var jobs []suite.Job
	for i, own := range machines {
		minutes[i] = -1
		jobs = append(jobs, suite.Job{Machines: own, Run: func() {
			minutes[i] = int(time.Since(began).Minutes())
			time.Sleep(time.Minute)
		}})
	}

	return minutes, suite.Schedule(ctx, jobs, limit)
}

func TestJobsShareNoMachineAndKeepToTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		minutes, notStarted := startMinutes(t.Context(), 4, []string{"a", "b"}, []string{"b", "c"}, []string{"d"}, []string{"b"})
		assert.Equal(t, []int{0, 1, 0, 2}, minutes)
		assert.Empty(t, notStarted)

		minutes, _ = startMinutes(t.Context(), 2, nil, nil, nil, nil, nil)
		assert.Equal(t, []int{0, 0, 1, 1, 2}, minutes)

		minutes, _ = startMinutes(t.Context(), 0, nil, nil)
		assert.Equal(t, []int{0, 1}, minutes)
	})
}

func TestNoJobStartsAfterAnInterrupt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
		defer cancel()

		minutes, notStarted := startMinutes(ctx, 1, nil, nil, nil, nil)
		assert.Equal(t, []int{0, 1, -1, -1}, minutes)
		assert.Equal(t, []int{2, 3}, notStarted)
	})
}

func TestSharesCoverAllOnce(t *testing.T) {
	for worker, want := range map[int][]string{1: {"a", "d"}, 2: {"b"}, 3: {"c"}} {
		own, err := suite.Share([]string{"a", "b", "c", "d"}, worker, 3)
		require.NoError(t, err)
		assert.Equal(t, want, own)
	}

	for _, worker := range []int{0, 4} {
		_, err := suite.Share([]string{"a"}, worker, 3)
		assert.Error(t, err)
	}
}

func TestRunsOfOneNameGetFoldersOfTheirOwn(t *testing.T) {
	parent := t.TempDir()

	for _, want := range []string{"s", "s-2", "s-3"} {
		dir, err := suite.NewFolder(parent, "s")
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(parent, want), dir)
	}
}
