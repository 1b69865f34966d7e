package junitxml_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/steps/internal/junitxml"
)

const secret = "hunter2&more"

func read(text string) ([]events.TestCase, error) {
	secrets := &mask.Set{}
	secrets.Add(secret)

	reader := junitxml.Reader{Mask: secrets.String}
	err := reader.Read(strings.NewReader(text))

	return reader.Cases, err
}

func sample(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)

	return string(text)
}

func outcomes(cases []events.TestCase) []string {
	var all []string
	for _, test := range cases {
		all = append(all, string(test.Status)+" "+test.Headline())
	}

	return all
}

// The samples were written by pytest 7.2, Ginkgo 2.37, go-junit-report 2.1 and subunit2junitxml 1.4, which Tempest's
// users run; their paths are shortened. surefire.xml is ours, after Surefire's source.
func TestWhatSuitesWrite(t *testing.T) {
	for name, want := range map[string][]string{
		"pytest.xml": {
			"passed test_shop.test_cart",
			"failed test_shop.test_total: assert (1 + 1) == 3",
			`error test_shop.test_stock: failed on setup with "ConnectionError: no database"`,
			"skipped test_shop.test_v6: needs IPv6",
			"skipped test_shop.test_known: known",
			"passed test_shop.test_size[<1>]",
		},
		"pytest-collection.xml": {"error broken_test: collection failure: ModuleNotFoundError: No module named 'nowhere'"},
		"ginkgo.xml": {
			"passed Shop.[It] cart adds",
			"failed Shop.[It] cart sums: Expected <int>: 2 to equal <int>: 3",
			"error Shop.[It] cart breaks: boom",
			"skipped Shop.[It] cart ships: skipped - no carrier",
			"skipped Shop.[It] cart refunds: pending",
		},
		"go-junit-report.xml": {
			"passed shop/cart.TestAdd",
			"failed shop/cart.TestSum: Failed",
			"failed shop/cart.TestSum/empty: cart_test.go:4: got 2, want 3",
			"skipped shop/cart.TestShip: cart_test.go:5: no carrier",
			"error shop/broken.[build failed]: Build error: broken/b_test.go:3:28: undefined: nowhere",
		},
		"subunit.xml": {
			"passed servers.ServersTest.test_create",
			"failed servers.ServersTest.test_reboot: testtools.matchers._impl.MismatchError: 'ACTIVE' != 'ERROR'",
			"skipped servers.ServersTest.test_resize: Resize is not available.",
		},
		"surefire.xml": {
			"passed shop.CartTest.adds",
			"passed shop.CartTest.pays",
			"failed shop.CartTest.sums: expected:<3> but was:<2>",
			"error shop.CartTest.breaks: java.lang.NullPointerException at shop.CartTest.breaks(CartTest.java:31)",
			"skipped shop.CartTest.ships",
		},
	} {
		cases, err := read(sample(t, name))
		require.NoError(t, err, name)
		assert.Equal(t, want, outcomes(cases), name)
	}
}

func ginkgoSuite(succeeded, reason string) string {
	return fmt.Sprintf(`<testsuite><properties><property name="SuiteSucceeded" value=%q/><property name="SpecialSuiteFailureReason" value=%q/>
		</properties><testcase name="a"/></testsuite>`, succeeded, reason)
}

func TestWhatLooksLikeAFailureAndIsNone(t *testing.T) {
	for _, text := range []string{
		ginkgoSuite("true", "Suite skipped in BeforeSuite"),
		`<testsuite failures="1"><testcase name="a"><flakyFailure message="at first"/></testcase></testsuite>`,
	} {
		_, err := read(text)
		assert.NoError(t, err, text)
	}
}

func TestAReportThatIsCutAnywhereIsRefused(t *testing.T) {
	whole := strings.TrimSpace(sample(t, "pytest.xml"))

	for length := range len(whole) {
		_, err := read(whole[:length])
		require.Error(t, err, "after %d bytes", length)
	}

	unclosed, _, _ := strings.Cut(whole, "</testsuite>")

	cases, err := read(unclosed)
	require.ErrorContains(t, err, "it is cut short at line")
	assert.NotEmpty(t, cases, "the cases before the cut are still shown")
}

func TestAReportThatProvesNothingIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "it is empty",
		"3 passed\n":               "found no XML",
		"<html><p/></html>":        "found <html>",
		"<testsuite></testsuites>": "a fault at line 1",

		`<testsuite failures="1"><testcase name="a"/></testsuite>`: "names no case that did",

		sample(t, "pytest-interrupted.xml"):         "a case with no name",
		sample(t, "ginkgo-dry-run.xml"):             "a dry run",
		ginkgoSuite("false", ""):                    "names no case that did",
		ginkgoSuite("false", "Interrupted by User"): "did not end well: Interrupted by User",
		strings.Repeat("<testsuite>", 200):          "at most 100 deep",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}

func TestOutcomes(t *testing.T) {
	for inner, want := range map[string]string{
		`<testcase name="a" status="notrun"/>`:                                          "skipped s.a",
		`<testcase name="a" status="run" result="suppressed"/>`:                         "skipped s.a",
		`<testcase name="a" status="timedout"/>`:                                        "failed s.a",
		`<testcase name="a" status="passed"><failure message="m"/></testcase>`:          "failed s.a: m",
		`<testcase name="a"><error message="m"/><skipped/></testcase>`:                  "error s.a: m",
		`<testcase name="a"><skipped/><failure type="Timeout"/></testcase>`:             "failed s.a: Timeout",
		`<testcase name="a"><skip>later</skip></testcase>`:                              "skipped s.a: later",
		`<testcase name="a"><system-out><![CDATA[<failure/>]]></system-out></testcase>`: "passed s.a",
		`<testsuite name="inner"><testcase name="a"/></testsuite>`:                      "passed inner.a",
		`<error message="no database"/>`:                                                "error s.(the suite): no database",
		"<testcase name='a'><failure>\x1b[31mred\x1b[0m\x00\xff</failure></testcase>":   "failed s.a: red\uFFFD\uFFFD",
	} {
		cases, err := read(`<testsuite name="s">` + inner + `</testsuite>`)
		require.NoError(t, err, inner)
		assert.Equal(t, []string{want}, outcomes(cases), inner)
	}
}

func TestTimes(t *testing.T) {
	for written, want := range map[string]float64{"1.5": 1.5, "1,234.5": 1234.5, "0,25": 0.25, "4.1e-05": 0, "": 0, "NaN": 0, "Inf": 0, "-1": 0} {
		cases, err := read(`<testsuite><testcase name="a" time="` + written + `"/></testsuite>`)
		require.NoError(t, err)
		assert.InDelta(t, want, cases[0].Duration, 0, written)
	}
}

func TestByteOrderMarks(t *testing.T) {
	const report = `<?xml version="1.0" encoding="%s"?><testsuite><testcase classname="c" name="é"/></testsuite>`

	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fmt.Sprintf(report, "UTF-16"))
	require.NoError(t, err)

	for _, text := range []string{wide, "\uFEFF" + fmt.Sprintf(report, "UTF-8")} {
		cases, err := read(text)
		require.NoError(t, err)
		assert.Equal(t, []string{"passed c.é"}, outcomes(cases))
	}
}

func TestShorteningLeavesNoPartOfASecret(t *testing.T) {
	escaped := strings.ReplaceAll(secret, "&", "&amp;")

	for padding := range len(secret) {
		long := strings.Repeat("x", padding) + strings.Repeat(escaped, 1000)

		cases, err := read(`<testsuite><testcase name="` + long + `"><failure message="` + long + `">` + long + `</failure></testcase></testsuite>`)
		require.NoError(t, err)
		assert.NotRegexp(t, "hu|ore", cases[0].Name+cases[0].Message)
	}
}

func TestTracesAreBounded(t *testing.T) {
	failed := `<testcase name="a"><failure message="why">top` + strings.Repeat(" frame", 2000) + ` bottom</failure></testcase>`

	cases, err := read("<testsuite>" + strings.Repeat(failed, 520) + "</testsuite>")
	require.NoError(t, err)

	assert.Regexp(t, `(?s)^why\ntop .*….* bottom$`, cases[0].Message)
	assert.Less(t, len(cases[0].Message), 4200)
	assert.Equal(t, "why", cases[519].Message)
}

func TestTooManyCasesAreRefused(t *testing.T) {
	reader := junitxml.Reader{Cases: make([]events.TestCase, junitxml.MostCases-1)}

	require.NoError(t, reader.Read(strings.NewReader(`<testsuite><testcase name="a"/></testsuite>`)))
	require.EqualError(t, reader.Read(strings.NewReader(`<testsuite><testcase name="b"/></testsuite>`)), "expected at most 200000 cases, found more")
}
