package cause

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
)

const (
	// saltFollowUp is the comment of a state that failed only because another did.
	saltFollowUp = "One or more requisite failed"
	saltSummary  = "ERROR: Minions returned with non-zero exit code"
	// saltLog starts what Salt logs beside its answer.
	saltLog = "[ERROR   ]"
)

// readSalt takes the first state that failed for a reason of its own, from Salt's output for people.
func readSalt(lines []string) report {
	for at := find(lines, 0, "Result: False"); at >= 0; at = find(lines, at+1, "Result: False") {
		comment := saltField(lines[at+1:], "Comment:")
		if comment == "" || strings.HasPrefix(comment, saltFollowUp) {
			continue
		}

		state := lines[at:]
		if length := slices.IndexFunc(state, endsSaltState); length >= 0 {
			state = state[:length]
		}

		clue := events.Clue{Line: saltReason(comment, saltChange(state, "stderr:"))}
		if id := findLast(lines[:at], "ID: "); id >= 0 {
			clue.Context = lines[id]
		}

		return report{Clue: clue, end: max(at+len(state), findLast(lines, "Total states run:"), findLast(lines, saltLog))}
	}

	return report{}
}

func endsSaltState(line string) bool { return line != "" && indentOf(line) == 0 }

// saltField returns the text of the field on the first line. Its further lines are indented more.
func saltField(lines []string, name string) string {
	if len(lines) == 0 || !starts(lines[0], name) {
		return ""
	}

	// Names are set flush right, so the next field may be indented more too, but not beyond the colon.
	margin := indentOf(lines[0]) + len(name)
	text := []string{strings.TrimSpace(lines[0][margin:])}

	for _, line := range lines[1:] {
		if indentOf(line) <= margin {
			break
		}

		text = append(text, line[margin+1:])
	}

	return strings.Join(text, "\n")
}

func saltChange(state []string, name string) string {
	at := find(state, 0, name)
	if at < 0 {
		return ""
	}

	return strings.Join(indentedUnder(state, at), "\n")
}

// saltReason prefers what a command or a module said to the comment that it was run.
func saltReason(comment, stderr string) string {
	if strings.TrimSpace(stderr) != "" && strings.HasPrefix(comment, "Command ") {
		return Pick(stderr).Line
	}

	// Where a rendering failed, the first line has the reason and the file.
	if _, frames, found := strings.Cut(comment, tracebackStart); found && !strings.HasPrefix(comment, "Rendering SLS") {
		return cmp.Or(readTraceback(strings.Split(tracebackStart+frames, "\n")).Line, comment)
	}

	return withDetail(strings.Split(comment, "\n"), 0)
}

// readSaltJSON is readSalt for --out=json, which prints one document or one for each minion or batch.
// Where no state failed, it takes the first error that a minion gave in place of its states.
func readSaltJSON(lines []string) report {
	isSalt := func(line string) bool {
		return line == saltSummary || strings.HasPrefix(line, "Executing job with jid") || strings.Contains(line, `"__run_num__"`)
	}
	if !slices.ContainsFunc(lines, isSalt) {
		return report{}
	}

	var state, refusal events.Clue

	end := 0

	for at := range lines {
		if !strings.HasPrefix(lines[at], "{") {
			continue
		}

		// Only a document's first and last lines are not indented.
		last := min(at+len(indentedUnder(lines, at))+1, len(lines)-1)

		var answers map[string]any
		if json.NewDecoder(strings.NewReader(strings.Join(lines[at:last+1], "\n"))).Decode(&answers) != nil {
			continue
		}

		state = cmp.Or(state, failedState(answers))
		refusal = cmp.Or(refusal, firstRefusal(answers))
		end = last
	}

	return report{Clue: cmp.Or(state, refusal), end: max(end, findLast(lines, saltLog))}
}

// failedState looks at any depth, since an orchestration's states hold those of its minions.
func failedState(answers map[string]any) events.Clue {
	keys := slices.Sorted(maps.Keys(answers))
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(runNumber(answers[a]), runNumber(answers[b])) })

	for _, key := range keys {
		state, _ := answers[key].(map[string]any)
		comment, _ := state["comment"].(string)
		changes, _ := state["changes"].(map[string]any)
		stderr, _ := changes["stderr"].(string)
		minions, _ := changes["ret"].(map[string]any)

		var found events.Clue

		switch result, isState := state["result"].(bool); {
		case !isState:
			found = failedState(state)
		case !result && !strings.HasPrefix(comment, saltFollowUp):
			found = cmp.Or(failedState(minions), firstRefusal(minions), events.Clue{Line: saltReason(comment, stderr), Context: key})
		}

		if found.Line != "" {
			return found
		}
	}

	return events.Clue{}
}

func runNumber(answer any) float64 {
	state, _ := answer.(map[string]any)
	number, _ := state["__run_num__"].(float64)

	return number
}

// firstRefusal takes a list of texts for errors, as Salt does where it expects states, and else a text that tells of one.
func firstRefusal(answers map[string]any) events.Clue {
	for _, minion := range slices.Sorted(maps.Keys(answers)) {
		text, _ := answers[minion].(string)

		if texts, isList := answers[minion].([]any); isList && len(texts) > 0 {
			text, _ = texts[0].(string)
		} else if !hasAny(strings.ToLower(text), reasons) && !hasAny(strings.ToLower(text), troubles) {
			continue
		}

		if text != "" {
			return events.Clue{Line: saltReason(text, "")}
		}
	}

	return events.Clue{}
}
