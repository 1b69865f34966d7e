package baremetal

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhatShowsAnOSToBeNew(t *testing.T) {
	const isNew, isOld, isInDoubt = "new", "old", "in doubt"

	marked := install{token: "T"}
	seeded := install{instance: "lab-a-1"}

	for name, c := range map[string]struct {
		install install
		output  string
		want    string
	}{
		"the mark is back":                     {marked, "identity 1 9\nmark T 1 9\nage 5", isOld},
		"last night's mark is back":            {install{}, "identity 1 9\nmark S 1 9", isOld},
		"the old OS has read the new seed":     {seeded, "identity 1 9\nmark S 1 9\ninstance lab-a-1", isOld},
		"the mark is gone, though keys stay":   {marked, "identity 1 9\nage 99999", isNew},
		"the old OS makes keys at each boot":   {marked, "identity 2 9\nmark T 1 9\nage 5", isOld},
		"it made keys for the new seed":        {seeded, "identity 2 9\nhome-on-disk\nmark S 1 9\ninstance lab-a-1", isInDoubt},
		"the same, when it was off":            {install{}, "identity 2 9\nhome-on-disk\nmark S 1 9\nage 5", isInDoubt},
		"the home is a file system that stays": {install{}, "identity 2 9\nmark S 1 9\nage 5", isNew},
		"an installer takes the login":         {marked, "identity 2 9\nlive\nage 5", isInDoubt},
		"an image with another's mark":         {marked, "identity 2 9\nmark S 1 9", isNew},
		"the seed is this install's":           {seeded, "identity 1 9\ninstance lab-a-1", isNew},
		"the seed is another install's":        {seeded, "identity 1 9\ninstance lab-a-0", isInDoubt},
		"a key was made meanwhile":             {install{}, "identity 1 9\ninstance\nage 99999\nage 30", isNew},
		"all is older than the install":        {install{}, "identity 1 9\ninstance\nage 700", isInDoubt},
		"the clock is behind its files' times": {install{}, "identity 1 9\nage -30", isInDoubt},
		"nothing was printed":                  {install{}, "", isInDoubt},
	} {
		doubt, err := c.install.judge(parseSystem(c.output), 10*time.Minute)

		found := isNew
		if err != nil {
			found = isOld
		} else if doubt != "" {
			found = isInDoubt
		}

		assert.Equal(t, c.want, found, name)
	}
}
