package salt

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
)

const (
	mostMinions   = 100_000
	longestMinion = 255
	// A message names this many problems. The report's table has more.
	mostNamed = 20
	silence   = "Minion did not return"
	// notSerialized is the "error" that Salt prints, with a "message", in place of an answer that is not UTF-8.
	notSerialized = "Unable to serialize output to json"
	// someMinionFailed is all that Salt says of a minion's retcode, except in batch mode.
	someMinionFailed = "Minions returned with non-zero exit code"
)

// judge reads the output of one request.
type judge struct {
	request
	// grains are kept of each answer, which then goes to answered.
	grains   []string
	answered func(minion string, answer digest)

	// minions holds each that was targeted, and whether Salt has told how it fared.
	minions  map[string]bool
	problems []problem
	// unlisted counts the problems past mostProblems, and untried the states whose result is null.
	unlisted, untried int
	// allowed names the states of an orchestration that passed although a minion failed.
	allowed []string
	// needsRetcode is set once an answer has come that does not excuse a retcode.
	needsRetcode bool
	// garbled is set when some of the output was lost on us.
	garbled bool
	text    textState
}

func newJudge(q request) *judge { return &judge{request: q, minions: map[string]bool{}} }

// read takes all of Salt's output: JSON documents, each from the start of a line, and text around them.
func (j *judge) read(output io.Reader) {
	s := scanner{bufio.NewReaderSize(output, 64<<10)}
	for {
		next, err := s.Peek(1)
		switch {
		case err != nil:
			return
		case next[0] != '{':
			j.line(s.line())
		default:
			if err := j.document(s, true); err != nil {
				j.garble(err.Error())
				s.line()
			}
		}
	}
}

func (j *judge) garble(why string) {
	if !j.garbled {
		j.garbled = true
		j.report(problem{comment: "cannot read Salt's output: " + why})
	}
}

// document reads an object of minions. Batch mode puts retcode and jid beside them, and an orchestration wraps them in data.
func (j *judge) document(s scanner, outermost bool) error {
	var lastMinion, retcode string
	var lastAnswer digest

	keep := append([]string{"ret"}, j.grains...)
	before := j.count()
	// Only the end of the document tells whether "error" and "message" are minions.
	undecided := map[string]digest{}

	err := s.members(func(key string) error {
		if key == "data" && outermost && j.target == "" && s.peek() == '{' {
			return j.document(s, false)
		}

		answer, err := s.digest(0, keep)
		isText := answer.kind == '"' && !strings.HasPrefix(answer.text, silence)

		switch {
		case err != nil:
			return err
		case key == "retcode" && answer.kind == 0:
			retcode = answer.text
		case isText && slices.Contains([]string{"jid", "out", "outputter"}, key):
		case isText && (key == "error" || key == "message"):
			undecided[key] = answer
		default:
			lastMinion = key
			lastAnswer = answer
			j.answer(key, answer)
		}

		return nil
	})
	j.errorAndMessage(undecided)

	isEmpty := lastAnswer.kind == '{' && lastAnswer.size == 0

	switch {
	case err != nil || j.count() > before:
	case isFailure(retcode) && !j.excusesRetcode(lastAnswer):
		j.report(problem{minion: excerpt(lastMinion), comment: "retcode " + excerpt(retcode)})
	case isEmpty && retcode == "" && j.batch != "":
		j.report(problem{minion: excerpt(lastMinion), comment: "did not answer: batch mode gave {} for it"})
	}

	return err
}

func (j *judge) errorAndMessage(members map[string]digest) {
	if members["error"].text == notSerialized {
		j.report(problem{comment: "Salt could not write a minion's answer as JSON, so it was not seen: " + excerpt(members["message"].text)})
		return
	}

	for _, minion := range slices.Sorted(maps.Keys(members)) {
		j.answer(minion, members[minion])
	}
}

func (j *judge) answer(minion string, answer digest) {
	if !j.heard(minion) {
		return
	}

	before := j.count()
	retcode := answer.fields["retcode"]

	inner, isWrapped := answer.inner["ret"]
	if isWrapped && answer.fields["result"] != "false" {
		answer = inner
	}

	if !isFailure(retcode) {
		retcode = answer.fields["retcode"]
	}

	j.needsRetcode = j.needsRetcode || answer.kind != 0 || !j.expects(answer)
	j.reportStates(minion, answer)
	why := j.fault(answer, retcode)

	switch {
	case j.count() > before:
	case why != "":
		j.report(problem{minion: excerpt(minion), comment: excerpt(why)})
	case j.answered != nil:
		j.answered(minion, answer)
	}
}

// reportStates reports an answer's failed states, in the order in which they ran.
func (j *judge) reportStates(minion string, answer digest) {
	slices.SortStableFunc(answer.failed, func(a, b problem) int { return cmp.Compare(a.order, b.order) })

	for _, failed := range answer.failed {
		failed.minion = cmp.Or(failed.minion, excerpt(minion))
		if !failed.doubtful || j.runsStates() {
			j.report(failed)
		}
	}

	j.unlisted += answer.unlisted

	if j.runsStates() {
		j.untried += answer.untried
	}

	if len(j.allowed) < mostNamed {
		j.allowed = append(j.allowed, answer.allowed...)
	}
}

// expect notes a minion that must answer. It reports false for one that there is no room for.
func (j *judge) expect(minion string) bool {
	if _, known := j.minions[minion]; known {
		return true
	}
	if len(j.minions) >= mostMinions || len(minion) > longestMinion || minion == "" || strings.Contains(minion, "\n") {
		j.garble(fmt.Sprintf("expected at most %d minions, each with a name of one line and 1 to %d bytes", mostMinions, longestMinion))
		return false
	}
	j.minions[strings.Clone(minion)] = false
	return true
}

func (j *judge) heard(minion string) bool {
	if !j.expect(minion) {
		return false
	}
	j.minions[strings.Clone(minion)] = true
	return true
}

func (j *judge) count() int { return len(j.problems) + j.unlisted }

func (j *judge) report(p problem) {
	if len(j.problems) < mostProblems {
		j.problems = append(j.problems, p)
	} else {
		j.unlisted++
	}
}

// unheardOf returns the minions that the target lists and the output does not.
// Salt can drop a listed name whose key it has not accepted, and run the others.
func (j *judge) unheardOf() []string {
	if len(j.minions) == 0 {
		return nil
	}

	listed := listedMinions(j.target)
	missing := slices.DeleteFunc(slices.Clone(listed), func(minion string) bool {
		_, known := j.minions[minion]
		return known
	})

	// A list that was answered by other names altogether is not of minions' ids.
	if !isCompound(j.target) && len(missing) == len(listed) {
		return nil
	}

	return missing
}

// exitError explains an exit code other than 0 after answers that were all good.
func (j *judge) exitError(code int) error {
	blamesMinion := strings.Contains(j.text.complaint, someMinionFailed)
	if !j.needsRetcode && (blamesMinion || j.batch != "" && j.text.complaint == "") {
		return nil
	}

	message := strings.TrimSuffix(fmt.Sprintf("%s exited with %d: %s", j.program(), code, j.text.complaint), ": ")
	minions := slices.Sorted(maps.Keys(j.minions))

	switch {
	case !blamesMinion:
		return errors.New(message)
	case len(minions) == 1:
		return fmt.Errorf("%s: %s", excerpt(minions[0]), message)
	}

	return fmt.Errorf("%s; Salt did not tell which of %s. With batch: 100%% it gives each minion's retcode", message, excerpt(plain.Some(minions, mostNamed)))
}

// verdict returns nil only if there were answers, all were good, none is missing and Salt agrees.
func (j *judge) verdict(code int) error {
	if !isCompound(j.target) {
		for _, minion := range j.unheardOf() {
			j.expect(minion)
		}
	}
	for _, minion := range slices.Sorted(maps.Keys(j.minions)) {
		if !j.minions[minion] {
			j.report(problem{minion: excerpt(minion), comment: "did not answer: it was targeted, and is not in Salt's output"})
		}
	}
	var lines []string
	for _, p := range j.problems[:min(len(j.problems), mostNamed)] {
		parts := slices.DeleteFunc([]string{p.minion, p.state, p.comment}, func(part string) bool { return part == "" })
		lines = append(lines, strings.Join(parts, ": "))
	}
	switch more := j.count() - len(lines); {
	case more > 0:
		lines = append(lines, "and "+plain.Count(more, "more failure")+"; see the log")
	case len(lines) > 0:
	case len(j.minions) == 0:
		return fmt.Errorf("expected an answer from %s, found %s (exit code %d)", j.program(), cmp.Or(j.text.last, "none"), code)
	case code != 0:
		return j.exitError(code)
	default:
		return nil
	}
	return errors.New(strings.Join(lines, "\n"))
}
