package diagnostics

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/labs"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/local"
)

func collectorOf(t *testing.T, kinds ...steps.Kind) Collector {
	t.Helper()

	return Collector{
		Folder:   &Folder{Run: t.TempDir(), Name: "found", Secrets: &mask.Set{}},
		Kinds:    kinds,
		Scenario: &scenarios.Scenario{},
	}
}

// contents returns each file's content, or its problem, by "SUBJECT: TITLE".
func (c Collector) contents(t *testing.T, found Result) map[string]string {
	t.Helper()

	contents := map[string]string{}

	for _, evidence := range found.Evidence {
		content := []byte(evidence.Problem)

		if evidence.File != "" {
			var err error
			content, err = os.ReadFile(filepath.Join(c.Folder.Run, evidence.File))
			require.NoError(t, err)
		}

		contents[evidence.Subject+": "+evidence.Title] = string(content)
	}

	return contents
}

func TestAFamilyIsAskedOnceAndOnlyWhereItIsUsed(t *testing.T) {
	var used, unused, always atomic.Int32

	counting := func(calls *atomic.Int32, isAlways bool) *steps.Diagnostics {
		count := func(context.Context, *steps.Diagnosis) { calls.Add(1) }

		return &steps.Diagnostics{Always: isAlways, AtFailure: count, AfterPass: count}
	}

	shared := counting(&used, false)
	collector := collectorOf(t,
		steps.Kind{Key: "plain"},
		steps.Kind{Key: "first", Diagnostics: shared},
		steps.Kind{Key: "second", Diagnostics: shared},
		steps.Kind{Key: "third", Diagnostics: shared},
		steps.Kind{Key: "unused", Diagnostics: counting(&unused, false)},
		steps.Kind{Key: "always", Diagnostics: counting(&always, true)})
	keys := map[string]bool{"plain": true, "second": true, "third": true}

	collector.AtFailure(t.Context(), Failure{}, keys)
	assert.Equal(t, []int32{1, 0, 1}, []int32{used.Load(), unused.Load(), always.Load()})

	collector.AfterPass(t.Context(), keys)
	assert.Equal(t, []int32{2, 0, 1}, []int32{used.Load(), unused.Load(), always.Load()})
}

func TestAFamilyAddsHostsAndTheirFacts(t *testing.T) {
	hosts := labs.Up(t, local.New(), scenarios.Host{Name: "failed"}, scenarios.Host{Name: "peer"}, scenarios.Host{Name: "other"}).Hosts

	collector := collectorOf(t, steps.Kind{Key: "db", Diagnostics: &steps.Diagnostics{
		Always:    true,
		AtFailure: func(_ context.Context, d *steps.Diagnosis) { d.Involve(d.Lab[0], d.Lab[1]) },
		HostFacts: func(*underlay.Host) []steps.HostFact {
			return []steps.HostFact{{Title: "it's $(my)\nplace", Script: `echo "${PWD##*/}"`}, {Title: "silent", Script: "true"}}
		},
	}})
	collector.Lab = hosts

	result := collector.AtFailure(t.Context(), Failure{Hosts: hosts[:1]}, nil)
	found := collector.contents(t, result)

	assert.Len(t, result.Evidence, len(found), "no host is visited twice")
	assert.Equal(t, "failed\n", found["failed: it's $(my) place"])
	assert.Equal(t, "peer\n", found["peer: it's $(my) place"])
	assert.NotContains(t, found, "other: it's $(my) place")
	assert.NotContains(t, found, "failed: silent")
}

func TestWhatAFamilyMasksIsHiddenInAllThatItAdds(t *testing.T) {
	const secret = "correct horse battery"

	tell := func(_ context.Context, d *steps.Diagnosis) {
		d.Observe(steps.Table{Title: secret, Columns: []string{secret}, Rows: []steps.Row{{Cells: []string{secret}}}})
		d.Mask(secret)
		d.Attach("db", "login with "+secret, []byte(secret))
	}
	collector := collectorOf(t, steps.Kind{Key: "db", Diagnostics: &steps.Diagnostics{AtFailure: tell, AfterPass: tell}})
	hidden := []steps.Table{{Title: "***", Columns: []string{"***"}, Rows: []steps.Row{{Cells: []string{"***"}}}}}

	assert.Equal(t, hidden, collector.AfterPass(t.Context(), map[string]bool{"db": true}))
	assert.NoDirExists(t, filepath.Join(collector.Folder.Run, "found"), "a pass keeps no files")

	found := collector.AtFailure(t.Context(), Failure{}, map[string]bool{"db": true})

	assert.Equal(t, hidden, found.Tables)
	assert.Equal(t, map[string]string{"db: login with ***": "***"}, collector.contents(t, found))
	assert.NotContains(t, found.Evidence[0].File, "horse")
}

func TestAFamilyThatPanicsStopsNothing(t *testing.T) {
	collector := collectorOf(t, steps.Kind{Key: "db", Diagnostics: &steps.Diagnostics{Always: true, AtFailure: func(_ context.Context, d *steps.Diagnosis) {
		d.Attach("db", "early", []byte("kept"))
		panic("out of range")
	}}})

	assert.Equal(t,
		map[string]string{"db: early": "kept", "db: the rest was not collected": "its diagnostics panicked: out of range"},
		collector.contents(t, collector.AtFailure(t.Context(), Failure{}, nil)))
}

func TestAFamilyThatHangsIsLeftBehind(t *testing.T) {
	ctx, timeUp := context.WithCancelCause(t.Context())
	wake := make(chan struct{})
	woken := make(chan struct{})

	collector := collectorOf(t, steps.Kind{Key: "db", Diagnostics: &steps.Diagnostics{Always: true, AtFailure: func(_ context.Context, d *steps.Diagnosis) {
		timeUp(errOutOfTime)
		<-wake
		d.Attach("db", "late", []byte("dropped"))
		close(woken)
	}}})

	found := collector.AtFailure(ctx, Failure{}, nil)

	close(wake)
	<-woken

	assert.Equal(t, map[string]string{"db: the rest was not collected": errOutOfTime.Error()}, collector.contents(t, found))
	assert.NoDirExists(t, filepath.Join(collector.Folder.Run, "found"))
}
