package cause

import (
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/seatrial/seatrial/internal/events"
)

// Searched is how many bytes at the end of a log are searched for its cause.
const Searched = 4 << 20

// InLog returns the clue in a log of a run's folder. It is empty if the log cannot be read.
func InLog(dir, log string) events.Clue {
	text, _, err := ReadLog(dir, log, Searched)
	if err != nil {
		return events.Clue{}
	}

	return Pick(text)
}

// ReadLog returns the whole lines among a log's last bytes, and whether that is less than all.
// A journal may come from anywhere, so no name that it holds leads out of the run's folder.
func ReadLog(dir, log string, most int64) (text string, cut bool, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", false, err
	}
	defer root.Close()

	file, err := root.OpenFile(log, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", false, err
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil {
		return "", false, err
	}

	size := min(info.Size(), most)
	cut = size < info.Size()

	var end strings.Builder
	end.Grow(int(size))

	if _, err := io.Copy(&end, io.NewSectionReader(file, info.Size()-size, size)); err != nil {
		return "", false, err
	}

	text = end.String()
	if _, rest, _ := strings.Cut(text, "\n"); cut && rest != "" {
		text = rest
	}

	return text, cut, nil
}

// AddClues reads the logs of the failures for which a journal has no clue, as one of an earlier release has not.
func AddClues(state *events.State, dir string) {
	for _, step := range state.Steps {
		addClues(step, dir)

		for _, batch := range step.Past {
			addClues(batch, dir)
		}
	}
}

func addClues(step *events.Step, dir string) {
	for _, unit := range step.Units {
		if unit.Output != "" && unit.Clue.Line == "" {
			unit.Clue = InLog(dir, unit.Log)
		}
	}
}
