// Package junit writes a run's result for CI servers.
package junit

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports"
	"github.com/seatrial/seatrial/reports/internal/unique"
)

// Output is quoted for this many hosts of a step.
const mostHosts = 10

type totals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type suites struct {
	XMLName xml.Name `xml:"testsuites"`
	totals
	Suites []*suite `xml:"testsuite"`
}

type suite struct {
	totals
	Skipped    int         `xml:"skipped,attr"`
	Timestamp  string      `xml:"timestamp,attr"`
	Properties []property  `xml:"properties>property"`
	Cases      []testCase  `xml:"testcase"`
	Taken      *takenCases `xml:",any"`

	// ownsClass is set for a Scenario, whose name is the class of its cases.
	ownsClass bool
}

type property struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type testCase struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	Time    string   `xml:"time,attr"`
	Failure *verdict `xml:"failure"`
	Error   *verdict `xml:"error"`
	Skipped *verdict `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

type verdict struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// Write writes a suite for the run and one for each Gherkin Scenario, with a case for each action.
// The cases that a step took in from a report of its own follow, as one more suite.
func Write(w io.Writer, result *reports.Result) error {
	// CI servers merge what has one name, so each cell of a matrix has names of its own.
	cell := ""
	if len(result.Variant) > 0 {
		cell = " [" + plain.Text(events.VariantName(result.Variant)) + "]"
	}

	s := &suite{
		totals:    totals{Name: plain.Text(result.Scenario) + cell, Time: seconds(result.Duration)},
		Timestamp: result.Started.Format("2006-01-02T15:04:05"),
		Properties: []property{
			{"status", string(result.Status)}, {"underlay", plain.Text(result.Underlay)}, {"caveats", strings.Join(result.Caveats, ",")},
		},
	}
	for _, key := range slices.Sorted(maps.Keys(result.Labels)) {
		s.Properties = append(s.Properties, property{"label." + plain.Text(key), plain.Text(result.Labels[key])})
	}
	all, byCase, spent := suites{totals: s.totals, Suites: []*suite{s}}, map[string]*suite{}, map[string]float64{}
	for _, step := range result.Steps {
		if step.Case == nil {
			s.add(step.ID+" "+step.Description, s.Name+"."+step.Phase, step)
			continue
		}
		own := byCase[step.Case.ID]
		if own == nil {
			name := plain.Line(strings.TrimPrefix(step.Case.Feature+": "+step.Case.Name, ": "), 250)
			own = &suite{totals: totals{Name: name + cell}, Timestamp: s.Timestamp, ownsClass: true}
			byCase[step.Case.ID], all.Suites = own, append(all.Suites, own)
		}
		spent[step.Case.ID] += step.Duration
		own.Time = seconds(spent[step.Case.ID])
		own.add(strconv.Itoa(own.Tests+1)+" "+step.Keyword+step.Description, own.Name, step)
	}
	// A CI server that reads only this file must not show green for a lab that never came up.
	if result.Status != events.Passed && !slices.ContainsFunc(all.Suites, func(one *suite) bool { return one.Failures+one.Errors > 0 }) {
		s.add("run", s.Name, reports.Step{Status: result.Status, Message: result.Message})
	}

	for _, step := range result.Steps {
		if len(step.Cases) > 0 {
			all.Suites = append(all.Suites, suiteOf(step, s, cell))
		}
	}

	all.tellTwinsApart()

	for _, one := range all.Suites {
		all.Tests, all.Failures, all.Errors = all.Tests+one.Tests, all.Failures+one.Failures, all.Errors+one.Errors
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	// The encoder flushes after each taken case, and would do so to a *bufio.Writer of ours too.
	buffered := bufio.NewWriter(w)
	encoder := xml.NewEncoder(struct{ io.Writer }{buffered})
	encoder.Indent("", "  ")
	if err := encoder.Encode(all); err != nil {
		return err
	}
	_ = buffered.WriteByte('\n') // Flush has the error
	return buffered.Flush()
}

// tellTwinsApart gives no two suites one name, and no two cases one class and name.
func (all suites) tellTwinsApart() {
	const numbered = "%s (%d)"

	var suiteNames []*string
	for _, one := range all.Suites {
		suiteNames = append(suiteNames, &one.Name)
	}
	unique.Rename(suiteNames, numbered)

	namesByClass := map[string][]*string{}
	for _, one := range all.Suites {
		one.Taken.addNames(namesByClass)

		for j := range one.Cases {
			c := &one.Cases[j]

			if one.ownsClass {
				c.Class = one.Name
			}
			namesByClass[c.Class] = append(namesByClass[c.Class], &c.Name)
		}
	}

	for _, names := range namesByClass {
		unique.Rename(names, numbered)
	}
}

func (s *suite) add(name, class string, step reports.Step) {
	c := testCase{Name: plain.Line(name, 250), Class: class, Time: seconds(step.Duration), Output: plain.Text(strings.Join(step.Warnings, "\n"))}
	v := &verdict{Message: plain.Line(headline(step), 500), Detail: plain.Text(detail(step))}
	switch s.Tests++; step.Status {
	case events.Passed:
	case events.Failed:
		c.Failure = v
		s.Failures++
	case events.Error, events.Interrupted:
		c.Error = v
		s.Errors++
	default:
		v.Message = strings.TrimSuffix(string(step.Status)+": "+v.Message, ": ")
		c.Skipped = v
		s.Skipped++
	}
	s.Cases = append(s.Cases, c)
}

// headline puts the cause first, since CI servers show little more than its start.
func headline(step reports.Step) string {
	if step.Cause == nil || strings.Contains(step.Message, step.Cause.Line) {
		return step.Message
	}

	return step.Cause.Line + " (" + step.Message + ")"
}

func detail(step reports.Step) string {
	if step.Message == "" {
		return ""
	}
	parts := []string{strings.TrimPrefix(step.Source+": "+step.Message, ": "), step.Output}
	for _, host := range step.Hosts {
		if host.Output != "" && len(parts) < 2+mostHosts {
			parts = append(parts, fmt.Sprintf("--- %s\n%s", cmp.Or(host.Log, host.Name), host.Output))
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

func seconds(s float64) string { return fmt.Sprintf("%.3f", s) }
