package console

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
)

const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"

	liveHosts = 5
)

func (c *Console) paint(style, text string) string {
	if !c.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (c *Console) status(status events.Status, width int) string {
	style := yellow
	if status == events.Passed {
		style = green
	} else if status.Bad() {
		style = red
	}
	return c.paint(style, fmt.Sprintf("%-*s", width, status))
}

func (c *Console) tick() {
	period := redrawEvery
	if c.size == nil {
		period = time.Second
	}
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-c.stop:
			return
		case <-ticker.C:
		}
		c.mu.Lock()
		switch {
		case c.suspended:
		case c.size != nil:
			c.draw()
		case time.Since(c.printed) >= heartbeat && len(c.running)+len(c.work) > 0:
			c.print(strings.Join(c.progress(300), "\n"))
		}
		c.mu.Unlock()
	}
}

// progress describes the running steps in lines of at most that width.
func (c *Console) progress(width int) []string {
	var lines []string
	for _, work := range c.work {
		lines = append(lines, plain.Line(bar(work), width))
	}
	for _, step := range c.running {
		elapsed := fmt.Sprintf(" (step %s, %s)", step.ID, time.Since(step.Started).Truncate(time.Second))
		head := fmt.Sprintf("%s %-9s ", c.counter(step), "running")
		lines = append(lines, head+plain.Line(step.Description, width-len(head)-len(elapsed))+elapsed)
		busy := 0
		for _, host := range append([]string{""}, step.Hosts...) {
			unit := step.Units[host]
			if unit == nil || unit.Status != "" || unit.Used == 0 {
				continue
			}
			if busy++; busy <= liveHosts {
				lines = append(lines, "    "+c.hostLine(step, host, width-4))
			}
		}
		if busy > liveHosts {
			lines = append(lines, fmt.Sprintf("    and %d more hosts", busy-liveHosts))
		}
	}
	return lines
}

// hostLine says what a host is doing: what it waits for, or else the latest line of its output.
func (c *Console) hostLine(step *events.Step, host string, width int) string {
	unit := step.Units[host]
	text := strings.TrimPrefix(host+": "+doing(step, unit), ": ")

	if unit.Waiting != "" || !unit.NextTry.IsZero() || unit.Log == "" {
		return cutMiddle(text, width)
	}

	if latest := latestLine(filepath.Join(c.dir, unit.Log)); latest != "" {
		text += " | " + latest
	}

	return plain.Line(text, width)
}

// latestLine reads the end of a log, which is masked already. One that cannot be read has none.
func latestLine(path string) string {
	const lookedAt = 4 << 10

	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()

	size, _ := file.Seek(0, io.SeekEnd)
	end := make([]byte, min(size, lookedAt))
	length, _ := file.ReadAt(end, size-int64(len(end)))

	return plain.LastLines(strings.TrimSpace(plain.Text(string(end[:length]))), 1)
}

// cutMiddle keeps the end of a line, which is where a check gives its reason.
func cutMiddle(text string, width int) string {
	const longest = 4 << 10

	letters := []rune(plain.Line(text, longest))
	if len(letters) <= width {
		return string(letters)
	}

	start := max(width/3, 0)
	end := max(width-start-1, 0)

	return string(letters[:start]) + "…" + string(letters[len(letters)-end:])
}

// advance keeps a live line for slow work, or prints it now and then.
func (c *Console) advance(event events.Event) {
	at := slices.IndexFunc(c.work, func(work events.Event) bool { return work.Message == event.Message })
	if at < 0 {
		at, c.work = len(c.work), append(c.work, event)
	}
	ended := event.Total > 0 && event.Done >= event.Total
	if c.work[at] = event; ended {
		c.work = slices.Delete(c.work, at, at+1)
	}
	if c.size == nil && (ended || time.Since(c.waited[event.Message]) >= waitingEvery) {
		c.waited[event.Message] = time.Now()
		c.print(plain.Line(bar(event), 300))
	}
}

func bar(work events.Event) string {
	const width = 20
	if work.Total <= 0 {
		return work.Message
	}
	percent := int(min(max(100*work.Done/work.Total, 0), 100))
	filled := percent * width / 100
	return fmt.Sprintf("[%s%s] %d%% %s", strings.Repeat("#", filled), strings.Repeat(".", width-filled), percent, work.Message)
}

func doing(step *events.Step, unit *events.Unit) string {
	switch {
	case !unit.NextTry.IsZero():
		return fmt.Sprintf("%s failed, again in %s", try(step, unit), max(0, time.Until(unit.NextTry)).Round(time.Second))
	case unit.Waiting != "":
		return try(step, unit) + ", waiting: " + unit.Waiting
	default:
		return try(step, unit)
	}
}

// draw turns wrapping off for its lines, since wide characters would make it miscount them.
func (c *Console) draw() {
	columns, rows := c.size()
	lines := c.progress(columns - 1)
	if lines = lines[:min(len(lines), max(rows-2, 1))]; len(lines) == 0 {
		c.erase()
		return
	}
	_, _ = io.WriteString(c.out, c.eraser()+"\x1b[?7l"+strings.Join(lines, "\n")+"\x1b[?7h\n")
	c.drawn = len(lines)
}

func (c *Console) eraser() string {
	if c.drawn == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", c.drawn)
}

func (c *Console) erase() {
	if c.drawn > 0 {
		_, _ = io.WriteString(c.out, c.eraser())
		c.drawn = 0
	}
}
