package remote

import (
	"strconv"
	"strings"
)

// jobState is what st_look prints: a few findings, and then the lines of the claim.
type jobState struct {
	spoolGone   bool
	claimExists bool
	// wrapperTested means that wrapperAlive is known. A command on a terminal counts as its own wrapper.
	wrapperTested, wrapperAlive bool

	claimed bool
	// refused means that the command never ran and never will.
	refused bool
	// marked and split are the placement's, and so is bootID if marked is set.
	marked, split bool
	bootID        string
	onTerminal    bool
	// pid leads the command's session, since the clock tick startTime.
	pid, startTime int64

	exited bool
	code   int
	// stopped means that somebody set out to kill the command before it had exited.
	stopped bool
	// outputCut means that output could not be stored.
	outputCut bool
	// ranAsRoot is how a job without a start mark shows that sudo let it run.
	ranAsRoot bool
}

func parseJobState(reply string) jobState {
	var s jobState

	for line := range strings.Lines(reply) {
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		s.apply(word, rest)
	}

	return s
}

func (s *jobState) apply(word, rest string) {
	switch word {
	case "gone":
		s.spoolGone = true
	case "exists":
		s.claimExists = true
	case "tested":
		s.wrapperTested = true
	case "alive":
		s.wrapperAlive = true
	case "claimed":
		s.claimed = true
	case "boot":
		s.marked = true
		s.bootID = rest
	case "split":
		s.split = true
	case "refused":
		s.refused = true
	case "terminal":
		s.onTerminal = true
	case "pid":
		if fields := strings.Fields(rest); len(fields) == 3 {
			s.pid = parseNumber(fields[0])
			s.startTime = parseNumber(fields[2])
		}
	case "exit":
		s.exited = true
		s.code = int(parseNumber(rest))
	case "stop":
		s.stopped = s.stopped || !s.exited
	case "cut":
		s.outputCut = true
	case "root":
		s.ranAsRoot = true
	}
}

// endedByItself means that the exit code is the command's own, and no answer to our signal.
func (s *jobState) endedByItself() bool { return s.exited && !s.stopped }

// awaitsPID means that the wrapper has the claim, and is about to start the command.
func (s *jobState) awaitsPID() bool {
	return s.claimed && !s.refused && !s.exited && !s.onTerminal && s.pid == 0
}

// parseNumber gives 0 for what is no number.
func parseNumber(text string) int64 {
	number, _ := strconv.ParseInt(text, 10, 64)
	return number
}
