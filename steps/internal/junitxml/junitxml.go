// Package junitxml reads the JUnit XML of test suites. The format has no standard, so
// this follows what pytest, Ginkgo, go-junit-report, Surefire and subunit2junitxml write.
package junitxml

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
)

const (
	// MostCases holds for all that one Reader reads.
	MostCases = 200_000
	deepest   = 100
)

// Reader gathers the cases of one or more reports.
type Reader struct {
	// Mask hides secrets. It gets text before that is shortened, which could leave half of one.
	Mask  func(string) string
	Cases []events.TestCase

	// traceBytes counts what the messages so far hold beyond their first lines.
	traceBytes int
}

// Read adds a report's cases. After an error it has added those that came before the fault.
func (r *Reader) Read(from io.Reader) error {
	report := &report{Reader: r, decoder: newDecoder(from)}

	err := report.readChildren("", 0)

	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)

	switch {
	case isSyntax && strings.Contains(syntax.Msg, "EOF"):
		return fmt.Errorf("it is cut short at line %d", syntax.Line)
	case isSyntax:
		return fmt.Errorf("expected XML, found a fault at line %d: %s", syntax.Line, syntax.Msg)
	case !errors.Is(err, io.EOF):
		return err
	default:
		return report.check()
	}
}

// report is one file while it is read.
type report struct {
	*Reader
	decoder *xml.Decoder

	hasSuite bool
	// claimsFailure is set where a suite counts failures, and showsFailure where a case has one.
	claimsFailure, showsFailure bool
	// hasUnnamed is set for a case with neither a name nor an outcome.
	hasUnnamed bool

	// These are Ginkgo's. suiteFailed is of the latest suite, and endedFor is why one that failed did not come to its end.
	isDryRun, suiteFailed bool
	endedFor              string
}

// check finds what only the whole report shows.
func (r *report) check() error {
	switch {
	case !r.hasSuite && r.decoder.InputOffset() == 0:
		return errors.New("it is empty")
	case !r.hasSuite:
		return errors.New("expected <testsuites> or <testsuite>, found no XML")
	case r.hasUnnamed:
		return errors.New("it has a case with no name, as pytest leaves when it is interrupted")
	case r.isDryRun:
		return errors.New("it is of a dry run, which runs no case")
	case r.endedFor != "":
		return errors.New("the suite did not end well: " + r.line(r.endedFor, longestHeadline))
	case r.claimsFailure && !r.showsFailure:
		return errors.New("it says that the suite failed, and names no case that did")
	default:
		return nil
	}
}

// readChildren reads up to the end of a suite, or at depth 0 of the file.
func (r *report) readChildren(suite string, depth int) error {
	if depth > deepest {
		return fmt.Errorf("expected suites at most %d deep, found deeper ones", deepest)
	}

	return r.eachChild(func(child xml.StartElement) error {
		switch name := child.Name.Local; {
		case name == "testsuites" || name == "testsuite":
			r.noteSuite(child)

			return r.readChildren(cmp.Or(attribute(child, "name"), suite), depth+1)
		case depth == 0:
			return fmt.Errorf("expected <testsuites> or <testsuite>, found <%s>", r.line(name, longestHeadline))
		case name == "properties":
			return r.eachChild(r.readProperty)
		case name == "testcase":
			return r.readCase(child, suite)
		case name == "failure" || name == "error":
			return r.readSuiteFault(child, suite)
		default:
			return r.decoder.Skip()
		}
	})
}

// eachChild calls read, which must take the child's end too, until the element that is open ends.
func (r *report) eachChild(read func(xml.StartElement) error) error {
	for {
		token, err := r.decoder.Token()
		if err != nil {
			return err
		}

		switch token := token.(type) {
		case xml.EndElement:
			return nil
		case xml.StartElement:
			if err := read(token); err != nil {
				return err
			}
		}
	}
}

// noteSuite leaves the count of tests alone, since pytest counts subtests that have no case.
func (r *report) noteSuite(suite xml.StartElement) {
	r.hasSuite = true

	for _, name := range []string{"failures", "errors"} {
		count, _ := strconv.Atoi(attribute(suite, name)) // a suite need not count
		r.claimsFailure = r.claimsFailure || count > 0
	}
}

// readProperty notes how Ginkgo says that a suite's cases are not the whole truth.
func (r *report) readProperty(property xml.StartElement) error {
	name := attribute(property, "name")
	value := attribute(property, "value")

	switch {
	case name == "SuiteSucceeded":
		r.suiteFailed = value == "false"
		r.claimsFailure = r.claimsFailure || r.suiteFailed
	case name == "SpecialSuiteFailureReason" && r.suiteFailed: // a suite that skipped itself has one too
		r.endedFor = cmp.Or(r.endedFor, value)
	case name == "DryRun" && value == "true":
		r.isDryRun = true
	}

	return r.decoder.Skip()
}

// outcomes is by the name of a case's child.
var outcomes = map[string]events.Status{"failure": events.Failed, "error": events.Error, "skipped": events.Skipped, "skip": events.Skipped}

// statuses is by a case's status or result, which count where it has no such child.
var statuses = map[string]events.Status{
	"failed": events.Failed, "fail": events.Failed, "failure": events.Failed, "timedout": events.Failed, "aborted": events.Failed,
	"error": events.Error, "panicked": events.Error, "interrupted": events.Error,
	"skipped": events.Skipped, "pending": events.Skipped, "notrun": events.Skipped, "disabled": events.Skipped, "suppressed": events.Skipped,
}

// ginkgoSetup matches what Ginkgo lists as cases, and passes even when every spec is skipped.
var ginkgoSetup = regexp.MustCompile(`^\[((Synchronized|Report|Cleanup)?(Before|After)Suite|DeferCleanup \(Suite\))\]`)

func (r *report) readCase(start xml.StartElement, suite string) error {
	test := events.TestCase{Classname: attribute(start, "classname"), Name: attribute(start, "name"), Duration: seconds(attribute(start, "time"))}

	if err := r.eachChild(func(child xml.StartElement) error { return r.readOutcome(child, &test) }); err != nil {
		return err
	}

	said := cmp.Or(statuses[strings.ToLower(attribute(start, "status"))], statuses[strings.ToLower(attribute(start, "result"))])
	test.Status = cmp.Or(test.Status, said, events.Passed)

	switch passed := test.Status == events.Passed; {
	case passed && test.Name == "" && test.Classname == "":
		r.hasUnnamed = true

		return nil
	case passed && ginkgoSetup.MatchString(test.Name):
		return nil
	case !hasAttribute(start, "classname"):
		test.Classname = suite
	}

	return r.add(test)
}

// readOutcome lets the first failure speak for a case, and a failure outrank a skip.
func (r *report) readOutcome(child xml.StartElement, test *events.TestCase) error {
	name := child.Name.Local

	// Surefire's case passed when it was run again, and its suite may still count the failure.
	if name == "flakyFailure" || name == "flakyError" {
		r.showsFailure = true
	}

	if outcomes[name] == "" || test.Status.Bad() {
		return r.decoder.Skip()
	}

	var text string
	if err := r.decoder.DecodeElement(&text, &child); err != nil {
		return err
	}

	test.Status = outcomes[name]
	test.Message = r.message(test.Status, cmp.Or(attribute(child, "message"), typeIfSilent(child, text)), text)

	return nil
}

func typeIfSilent(outcome xml.StartElement, text string) string {
	if strings.TrimSpace(text) != "" {
		return ""
	}

	return attribute(outcome, "type")
}

// readSuiteFault makes a case of a failure that stands outside any.
func (r *report) readSuiteFault(fault xml.StartElement, suite string) error {
	test := events.TestCase{Classname: suite, Name: "(the suite)"}

	if err := r.readOutcome(fault, &test); err != nil {
		return err
	}

	return r.add(test)
}

func (r *report) add(test events.TestCase) error {
	if len(r.Cases) == MostCases {
		return fmt.Errorf("expected at most %d cases, found more", MostCases)
	}

	test.Classname = r.name(test.Classname)
	test.Name = r.name(test.Name)

	if last := len(r.Cases) - 1; last >= 0 && r.Cases[last].Classname == test.Classname {
		test.Classname = r.Cases[last].Classname // one copy of the text serves the class
	}

	r.showsFailure = r.showsFailure || test.Status.Bad()
	r.Cases = append(r.Cases, test)

	return nil
}

func attribute(element xml.StartElement, name string) string {
	for _, one := range element.Attr {
		if one.Name.Local == name {
			return one.Value
		}
	}

	return ""
}

func hasAttribute(element xml.StartElement, name string) bool {
	return slices.ContainsFunc(element.Attr, func(one xml.Attr) bool { return one.Name.Local == name })
}

// seconds reads 1.5, Surefire's 1,234.5, and the 1,5 of some locales. A time decides nothing, so anything else is 0.
func seconds(text string) float64 {
	if strings.Contains(text, ".") {
		text = strings.ReplaceAll(text, ",", "")
	}

	value, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(text), ",", ".", 1), 64)
	if err != nil || math.IsNaN(value) || value < 0 || value > math.MaxInt32 {
		return 0
	}

	return math.Round(value*1000) / 1000
}
