package report

import (
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/reports/internal/page"
	"github.com/seatrial/seatrial/reports/internal/story"
)

// stepBars draws a step on the scale of the run, with the tries of the host that had the most trouble.
func stepBars(scale story.Span, a *story.Action, mostTries int) template.HTML {
	whole := bar(scale, a.Span, page.Class(a.Status))
	if len(a.Lanes) == 0 || len(a.Lanes[0].Tries) == 0 {
		return whole
	}

	if isRolled(a) && a.Omitted == 0 {
		return batchBars(scale, a, mostTries)
	}

	first := a.Lanes[0]
	tries := laneBars(scale, first, firstAndLatest(first.Tries, mostTries))

	switch {
	case len(a.Lanes) == 1 && a.Omitted == 0:
		return tries
	case first.Count > 1:
		return whole + tries
	default:
		return whole
	}
}

func isRolled(a *story.Action) bool {
	for group := a.Parent; group != nil; group = group.Parent {
		if group.Batches != nil {
			return true
		}
	}

	return false
}

// batchBars draws each turn of a step in a rolling group, whose other steps ran in between. Trouble comes last, and so lies on top.
func batchBars(scale story.Span, a *story.Action, mostTries int) template.HTML {
	var drawn strings.Builder

	for _, lane := range slices.Backward(a.Lanes) {
		drawn.WriteString(string(laneBars(scale, lane, firstAndLatest(lane.Tries, mostTries))))
	}

	return template.HTML(drawn.String())
}

func laneBars(scale story.Span, l *story.Lane, tries []story.Try) template.HTML {
	var drawn strings.Builder

	for _, try := range tries {
		class := page.Class(try.Status)
		if try.Status.Bad() && l.Status == events.Tolerated {
			class = page.Class(l.Status)
		}

		drawn.WriteString(string(bar(scale, try.Span, class)))

		if try.Waits != nil {
			drawn.WriteString(string(bar(scale, story.Span{From: try.WaitedFrom, To: try.To}, class+" wait")))
		}

		if try.Pause > 0 {
			drawn.WriteString(string(bar(scale, story.Span{From: try.To, To: min(try.To+try.Pause, scale.To)}, "pause")))
		}
	}

	return template.HTML(drawn.String())
}

func bar(scale, span story.Span, class string) template.HTML {
	// A bar at the very end would lie outside its track.
	left := min(percent(span.From-scale.From, scale.Length()), 99.2)

	return template.HTML(fmt.Sprintf(`<i class="%s" style="left:%.1f%%;width:%.1f%%"></i>`, class, left, percent(span.Length(), scale.Length())))
}

func percent(part, whole time.Duration) float64 {
	return max(0, min(100, 100*float64(part)/float64(max(whole, 1))))
}
