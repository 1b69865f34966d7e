package salt

import (
	"bufio"
	"cmp"
	"io"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/saltout"
)

var (
	batchStart = regexp.MustCompile(`^Executing run on \[`)
	notSent    = regexp.MustCompile(`^Minion (\S+) did not respond\. No job will be sent`)
	// Some versions print the %s as it is, and the name after it.
	jobLost   = regexp.MustCompile(`^Minion '(.+)' failed to respond to job sent ?(.*)`)
	heading   = regexp.MustCompile(`^(\S+):$`)
	noFailure = regexp.MustCompile(`^Failed:\s+0$`)
	jobBanner = regexp.MustCompile(`^(Executing job with jid |jid: |-+$)`)
)

// textState is what the lines outside the JSON have said so far.
type textState struct {
	// minion is the one under whose heading the lines stand, and fresh is set right after it.
	minion string
	fresh  bool
	// last is the last line that says anything, quoted, and complaint the last on the error output.
	last, complaint string
}

// readText takes Salt's error output, which holds no answers.
func (j *judge) readText(output io.Reader) {
	s := scanner{bufio.NewReader(output)}
	for {
		if _, err := s.Peek(1); err != nil {
			return
		}
		j.notice(plain.Text(s.line()))
	}
}

// adopt takes over what another judge found on the error output.
func (j *judge) adopt(complaints *judge) {
	for _, p := range complaints.problems {
		if j.report(p); p.minion != "" {
			j.heard(p.minion)
		}
	}
	j.text.last, j.text.complaint = cmp.Or(complaints.text.last, j.text.last), complaints.text.last
}

// line reads a line of the output that is not JSON. Some masters answer in text
// whatever they are asked; of that, only True and a summary of states are answers.
func (j *judge) line(line string) {
	line = plain.Text(line)
	text, fresh := strings.TrimSpace(line), j.text.fresh
	j.text.fresh = false
	switch name := heading.FindStringSubmatch(line); {
	case name != nil:
		if j.text.minion, j.text.fresh = name[1], true; name[1] == "retcode" || name[1] == "jid" {
			j.text.minion, j.text.fresh = "", name[1] == "retcode"
		}
	case batchStart.MatchString(line):
		for _, minion := range saltout.BatchMinions(line) {
			j.expect(minion)
		}
	case j.target == "" && (line == "true" || line == "false"):
		j.answer("the master", digest{text: line})
	case j.text.minion == "" && fresh && isFailure(text):
		j.report(problem{comment: "retcode " + excerpt(text)})
	case j.text.minion != "" && fresh && (text == "True" || text == "False"):
		j.answer(j.text.minion, digest{text: strings.ToLower(text)})
	case j.text.minion != "" && noFailure.MatchString(text):
		j.heard(j.text.minion)
	default:
		// Text under a heading may be a minion's error, which another minion's True must not outweigh.
		if fresh && j.text.minion != "" && strings.HasPrefix(line, " ") {
			j.expect(j.text.minion)
		}
		j.notice(line)
	}
}

// notice looks for a failure in a line.
func (j *judge) notice(line string) {
	text := excerpt(line)
	if text == "" || jobBanner.MatchString(text) {
		return
	}
	j.text.last = `"` + text + `"`
	p := problem{minion: j.text.minion, comment: text}
	if match := notSent.FindStringSubmatch(text); match != nil {
		p = problem{minion: match[1], comment: "did not answer, so no job was sent to it"}
	} else if match := jobLost.FindStringSubmatch(text); match != nil {
		p = problem{minion: strings.TrimPrefix(match[1]+match[2], "%s"), comment: "did not answer the job"}
	} else if strings.HasSuffix(text, notSerialized) {
		return // the document in the answer's place says more
	} else if new(saltout.Judge).Line([]byte(" "+line), true) == "" {
		return
	}
	if j.report(p); p.minion != "" {
		j.heard(p.minion)
	}
}
