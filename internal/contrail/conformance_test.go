package contrail_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/samples"
	"github.com/seatrial/seatrial/internal/contrail"
)

func sample(t *testing.T, glob string) (name string, output []byte) {
	t.Helper()
	paths, err := filepath.Glob(samples.Dir(t, "contrail", glob))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	output, err = os.ReadFile(paths[0])
	require.NoError(t, err)
	return filepath.Base(paths[0]), output
}

func TestSamplesMatchTheirIndex(t *testing.T) {
	for _, cells := range samples.Index(t, "contrail", 25) {
		t.Run(cells[0], func(t *testing.T) {
			verdict := contrail.Judge(contrail.Parse(sample(t, cells[0])), contrail.Rules{OneSavedOutput: true})
			var atFault []string
			for _, problem := range verdict.Problems {
				if strings.Contains(cells[2], "/") {
					problem.Service = problem.Section + "/" + problem.Service
				}
				atFault = append(atFault, problem.Service)
			}
			assert.Equal(t, cells[1] == "healthy", verdict.Healthy)
			assert.ElementsMatch(t, strings.FieldsFunc(cells[2], func(r rune) bool { return r == ',' }), atFault, "%v", verdict.Problems)
			assert.NotContains(t, strings.Join(verdict.Warnings, "\n"), "is skipped")
		})
	}
}

func TestMoreSamplesMatchTheirIndex(t *testing.T) {
	for _, cells := range samples.Index(t, "contrail-more", 16) {
		output, err := os.ReadFile(samples.Dir(t, "contrail-more", cells[0]))
		require.NoError(t, err)

		verdict := contrail.Judge(contrail.Parse(cells[0], output), contrail.Rules{OneSavedOutput: true})

		assert.Equal(t, cells[1] == "healthy", verdict.Healthy, "%s: %v", cells[0], verdict.Problems)
		assert.NotContains(t, strings.Join(verdict.Warnings, "\n"), "is skipped")
	}
}

func TestSampleClusterIsJudgedTogether(t *testing.T) {
	together := func(globs ...string) contrail.Verdict {
		var reports []contrail.Report
		for _, glob := range globs {
			reports = append(reports, contrail.Parse(sample(t, glob))...)
		}
		return contrail.Judge(reports, contrail.Rules{})
	}
	whole := together("18-*", "19-*", "20-*")
	assert.True(t, whole.Healthy, "%v", whole.Problems)
	assert.Empty(t, whole.Warnings)
	assert.False(t, together("18-*", "19-*").Healthy, "the node with the active schema is left out")
	assert.Equal(t, 3, together("08-*").Nodes)
}

func TestSampleIntrospectPage(t *testing.T) {
	name, page := sample(t, "*.xml")
	assert.Equal(t, contrail.Active, contrail.Daemons[0].Introspect(page).State)
	assert.True(t, contrail.Judge(contrail.Parse(name, page), contrail.Rules{}).Healthy)
}
