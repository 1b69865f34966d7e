package contrail

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	heading       = regexp.MustCompile(`^==\s*(?i:contrail|opensdn|tungsten ?fabric|tf)\s+(.*?)\s*==$`)
	coreHeading   = regexp.MustCompile(`^=+\s*Run time service failures\s*=+$`)
	doctrailLabel = regexp.MustCompile(`^[* ]*FOR NODE\s+([^\s*]+)[* ]*$`)
	saltKey       = regexp.MustCompile(`^([\w.@-]+):$`)
	familiarName  = regexp.MustCompile(`^[a-z][a-z0-9:-]*$`)
	noDriver      = regexp.MustCompile(`(?i)^vrouter .*\bnot present\b`)
)

// Parse reads the output of contrail-status, as text or JSON, or an introspect
// page. Output through Salt gives a report for each minion, and through
// doctrail one for each container. There is always at least one report.
func Parse(node string, output []byte) []Report {
	if len(output) > MaxOutput {
		return []Report{Silent(node, "", fmt.Sprintf("the output is longer than %d MiB", MaxOutput>>20))}
	}
	text := plainText(output)
	switch start := strings.TrimSpace(text); {
	case start == "":
		return []Report{Silent(node, "", "the output is empty")}
	case strings.Count(start, "\n") > mostLines:
		return []Report{Silent(node, "", fmt.Sprintf("the output is longer than %d lines", mostLines))}
	case strings.HasPrefix(start, "<?xml"), strings.HasPrefix(start, "<__NodeStatus"):
		return []Report{parsePage(node, start)}
	}
	p := parser{current: Report{Node: node}, minionIndent: -1}
	p.read(text)
	p.finish(true)
	return p.reports
}

type parser struct {
	reports []Report
	current Report
	// named is set once Salt or doctrail has announced the current report, which must then hold a status.
	named bool
	// minionIndent is that of the first minion's name, or -1.
	minionIndent int
	// saltField is the key of Salt's own whose value comes next.
	saltField string
	line      int
	place
}

// place is where in one run of contrail-status the parser is.
type place struct {
	begun        bool
	indent       int
	section      string
	sectionEmpty bool
	// last is the section's last service so far.
	last    Service
	table   *table
	inCores bool
}

func (p *parser) read(text string) {
	for text != "" {
		p.line++
		line, rest, _ := strings.Cut(text, "\n")
		if strings.HasPrefix(strings.TrimSpace(line), "{") {
			rest = p.readJSON(text)
			p.line += strings.Count(text[:len(text)-len(rest)], "\n")
		} else {
			p.readLine(line)
		}
		text = rest
	}
}

// No status line comes near this, and it bounds the work of the patterns.
const longestLine = 8 << 10

func (p *parser) readLine(raw string) {
	line := strings.TrimSpace(raw)
	indent := len(raw) - len(strings.TrimLeft(raw, " \t"))
	switch {
	case line == "":
	case len(line) > longestLine:
		p.current.unreadable(fmt.Sprintf("line %d is %d bytes long", p.line, len(line)))
	case p.readSalt(line, indent), p.readHeading(raw, line, indent):
	case noDriver.MatchString(line):
		p.current.fault(Problem{Section: "vrouter", Service: "driver", State: Missing, Reason: Excerpt(line)})
	case p.readDeadSocket(line), noise.MatchString(line):
	case p.inCores && strings.HasPrefix(line, "/"):
		p.current.warn("core file " + line)
	case p.readRow(raw), p.readService(raw, line, indent):
	case p.begun || trouble.MatchString(line):
		p.current.unreadable(fmt.Sprintf("line %d: %s", p.line, line))
	default: // a login banner, or a title above pasted output
		p.current.warn(fmt.Sprintf("line %d is skipped: %s", p.line, line))
	}
}

func (p *parser) readSalt(line string, indent int) bool {
	field := p.saltField
	p.saltField = ""
	if field != "" && strings.Trim(line, "-0123456789_") == "" {
		if field == "retcode" && line != "0" {
			p.current.unreadable("the command exited with " + line)
		}
		return true
	}
	key := saltKey.FindStringSubmatch(line)
	if key == nil {
		return false
	}
	switch name := key[1]; name {
	case "retcode", "jid", "pid":
		p.saltField = name
	case "ret", "stdout", "stderr":
	default:
		// "agent:" among the services is one that lost its state, not a minion.
		amongServices := p.begun && indent >= p.indent && (p.minionIndent < 0 || !strings.ContainsAny(name, ".0123456789"))
		if amongServices || p.minionIndent >= 0 && indent > p.minionIndent {
			return false
		}
		p.minionIndent = indent
		p.start(name, "")
	}
	return true
}

func (p *parser) readHeading(raw, line string, indent int) bool {
	if label := doctrailLabel.FindStringSubmatch(line); label != nil {
		if p.current.Container == "" {
			p.named = false // the minion's status is in its containers
		}
		p.start(p.current.Node, label[1])
		return true
	}
	if match := heading.FindStringSubmatch(line); match != nil {
		p.enter(indent)
		p.section, p.sectionEmpty = Excerpt(strings.ToLower(match[1])), true
		if p.section == "web ui" {
			p.section = "webui"
		}
		return true
	}
	if coreHeading.MatchString(line) {
		p.enter(indent)
		p.inCores = true
		return true
	}
	if table := newTable(raw); table != nil {
		p.enter(indent)
		p.table = table
		return true
	}
	return false
}

func (p *parser) enter(indent int) {
	p.endSection()
	p.place = place{begun: true, indent: indent}
}

func (p *parser) readRow(raw string) bool {
	if p.table == nil {
		return false
	}
	container, ok := p.table.row(raw)
	if ok {
		p.current.Containers = append(p.current.Containers, container)
	}
	return ok
}

func (p *parser) readService(raw, line string, indent int) bool {
	service, ok := parseService(line)
	// Ahead of the status, two words of a banner could pass for a service in a state that we do not know.
	if !ok || !p.begun && !knownState(service.State) && !familiarName.MatchString(service.Name) {
		return false
	}
	if !p.begun {
		p.enter(indent)
	}

	service.Section = p.section
	service.padded = paddedState.MatchString(raw)
	service.unpadded = unpaddedState.MatchString(line)

	p.sectionEmpty = false
	p.last = service
	p.current.Services = append(p.current.Services, service)
	return true
}

func (p *parser) start(node, container string) {
	p.finish(false)
	p.current, p.named = Report{Node: Excerpt(node), Container: Excerpt(container)}, true
}

// finish ends the current report. What came ahead of the first minion or
// container is no report of its own, unless something there is worth telling.
func (p *parser) finish(last bool) {
	p.endSection()
	p.current.withoutUninstalled()
	report := p.current
	mustHoldStatus := p.named || p.begun || last && len(p.reports) == 0
	if mustHoldStatus && len(report.Services) == 0 && len(report.Faults) == 0 {
		report.unreadable("the output holds no service's state")
	}
	if report.hasStatus() || len(report.Faults)+len(report.Warnings) > 0 {
		p.reports = append(p.reports, report)
	}
	p.current, p.named, p.place = Report{Node: report.Node}, false, place{}
}
