package lifecycle

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/events"
)

func TestWhatBecomesOfALab(t *testing.T) {
	machines := facts{up: true, created: true, holdsMachines: true}
	folders := facts{up: true, created: true}
	existing := facts{up: true}

	for name, test := range map[string]struct {
		ending Ending
		lab    facts
		kept   bool
	}{
		"a pass":                          {Ending{Started: true, Status: events.Passed}, machines, false},
		"a pass, to be kept":              {Ending{Started: true, Status: events.Passed, Keep: KeepAlways}, machines, true},
		"a failure":                       {Ending{Started: true, Status: events.Failed}, machines, true},
		"a failure, not to be kept":       {Ending{Started: true, Status: events.Failed, Keep: KeepNever}, machines, false},
		"a failure on hosts that exist":   {Ending{Started: true, Status: events.Failed, Keep: KeepNever}, existing, true},
		"an interrupt leaves no machine":  {Ending{Started: true, Status: events.Interrupted}, machines, false},
		"an interrupt leaves folders":     {Ending{Started: true, Status: events.Interrupted}, folders, true},
		"a lab that did not come up":      {Ending{Status: events.Error, Keep: KeepAlways}, facts{created: true}, false},
		"a borrowed lab is never removed": {Ending{Borrowed: true, Status: events.Passed, Keep: KeepNever}, machines, true},
	} {
		assert.Equal(t, test.kept, keeps(test.ending, test.lab), name)
	}
}
