package seatrial_test

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cucumber/godog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial"
	"github.com/seatrial/seatrial/runner"
	"github.com/seatrial/seatrial/steps"
)

const background = "Feature: F\n  Background:\n    Given the lab deployed by \"s.yaml\"\n"

func planFeature(t *testing.T, catalog runner.Catalog, deployment, feature string, tags ...string) *runner.Plan {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("s.yaml", []byte(deployment), 0o644))
	require.NoError(t, os.WriteFile("f.feature", []byte(feature), 0o644))
	return catalog.Prepare(runner.Input{Files: []string{"f.feature"}, Tags: tags}, runner.ToCheck)
}

func TestEverySentenceBuildsItsStep(t *testing.T) {
	const lab = "underlay: {driver: sandbox, networks: {a: 192.0.2.0/24}, hosts: [{name: a, roles: salt_master}]}\nkubernetes: {hosts: a}\n"
	fill := strings.NewReplacer(`{http.url}`, "http://a/", `{port.address}`, "a:1", `{workloads.names}`, "job/a", `{http.status}`, "200", `{salt.function}`, "test.ping",
		`{crashes.stable_for}`, "30s", `{objects.expect}`, "has(self.spec)")
	for _, kind := range seatrial.Builtin().Kinds {
		for _, sentence := range kind.Sentences {
			text := strings.NewReplacer(`{fault.mtu}`, "1280", `{fault.delay}`, "1s").Replace(sentence.Text)
			text = regexp.MustCompile(`"\{.*?\}"`).ReplaceAllString(fill.Replace(text), `"a"`)
			text = regexp.MustCompile(`\{.*?\}`).ReplaceAllString(text, "3") + " within 2 minutes, trying 3 times every 5 seconds, tolerating failure"
			if sentence.DocString != "" {
				text += ":\n\"\"\"\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n\"\"\""
			} else if strings.HasPrefix(text, "I label") {
				text += ":\n| present | {rack: r7} |"
			}
			plan := planFeature(t, seatrial.Builtin(), lab, background+"Scenario: S\nGiven I run \"true\" on \"a\"\nWhen "+text+"\n")
			if assert.NoError(t, plan.Problems.Err(), text) {
				step := plan.Outline().Steps[1]
				assert.Equal(t, []any{kind.Key, 120.0, 3, 5.0, true, "f.feature:6"}, []any{step.Kind, step.Timeout, step.Retry.Count, step.Retry.Delay, step.SkipFail, step.Source})
			}
		}
	}
}

func TestMistakesInFeatures(t *testing.T) {
	const one = background + "  Scenario: S\n    When I run \"true\" on \"ctl01\"\n"
	for feature, want := range map[string]string{
		one + `Then the pod in namespace "a" is ready within 5 minutes`:        `f.feature:6: undefined sentence: the pod in namespace "a" is ready within 5 minutes; the nearest is: the pods in namespace "{pods.namespace}" are ready`,
		one + `And I run "true" on "ctl1"`:                                     `f.feature:6: no host is named "ctl1"`,
		one + `And I run this on "ctl01"`:                                      `f.feature:6: this sentence needs a doc string`,
		one + "And I run \"a\" on \"ctl01\"\n| sodo | true |":                  `f.feature:6: unknown key "sodo"; did you mean "sudo"?`,
		one + "And I run \"a\" on \"ctl01\"\n| cmd | b |":                      `f.feature:6: cmd is given twice`,
		one + `And the lab deployed by "s.yaml"`:                               `f.feature:6: the lab is deployed once`,
		one + "Whem I run":                                                     `f.feature:6: bad Gherkin`,
		one + "Scenario: Empty\n":                                              `f.feature:6: the Scenario has no sentence`,
		one + "Scenario: S\nThen the output contains \"a\"":                    `f.feature:7: output needs an action right before it`,
		one + "Scenario: S\nwhen I reboot \"ctl01\"\nThen the nodes are ready": `would be read as a description`,
		one + "Scenario Outline: S\nWhen I reboot \"<a>\"\nExamples:\n| a |\n": `f.feature:6: the outline has no row`,
		strings.Replace(one, "s.yaml", "gone.yaml", 1):                         `f.feature:3: the lab's file gone.yaml cannot be used`,
		one + "Scenario: S\nWhem I reboot \"ctl01\"\nThen the nodes are ready": `"Whem I reboot \"ctl01\"" would be read as a description`,
		strings.Replace(one, "Given ", "Given\u00a0", 1):                       `Given\u00a0the lab deployed by \"s.yaml\"" would be read as a description`,
		strings.Replace(one, "Background:", "background:", 1):                  `"background:" would be read as a description`,
		"Feature: F\n": `the feature has no Scenario`,
		background + "Scenario Outline: S\n" + strings.Repeat("* a\n", 999) + strings.Repeat("|a|\n", 999): `may expand to`,
	} {
		assert.ErrorContains(t, planFeature(t, seatrial.Builtin(), threeHosts, feature).Problems.Err(), want)
	}
	// godog panics on the first, and passes on the second.
	for tags, want := range map[string]string{"@a &&": "--tags: expected", "@none": "selects no Scenario", "~": "--tags: expected"} {
		assert.ErrorContains(t, planFeature(t, seatrial.Builtin(), threeHosts, one, tags).Problems.Err(), want)
	}
	catalog := seatrial.Builtin()
	catalog.Kinds = append(catalog.Kinds, steps.Kind{Key: "own", Sentences: []steps.Sentence{{Text: `I run "true" on "{hosts}"`}}})
	assert.ErrorContains(t, planFeature(t, catalog, threeHosts, one).Problems.Err(), "f.feature:5: ambiguous sentence")
}

func TestAFeatureRunsEachScenarioAndReportsIt(t *testing.T) {
	t.Setenv("SEATRIAL_HOME", t.TempDir())
	planFeature(t, seatrial.Builtin(), threeHosts+"steps: [{cmd: echo once >>deployed; echo deployed, hosts: ctl01, capture: WORD}]\n", background+`
  @a
  Scenario Outline: Says
    When I run "echo \"<said>\" $WORD" on "cmp*"
    Then the output contains "yes deployed"
    And the output does not contain "no"
    And I run "echo own" on "ctl01", keeping the output as "WORD"
    Examples:
      | said |
      | no   |
      | yes  |

  Scenario: Later
    When I run this on "ctl01":
      """
      cat deployed
      echo $WORD
      """
    Then the output matches "\Aonce\ndeployed$"
    And the step:
      """
      {cmd: "false", hosts: ctl01, skip_fail: true}
      """
`)
	result, err := seatrial.Run(t.Context(), "f.feature", seatrial.Options{Out: "out"})
	require.ErrorContains(t, err, `at f.feature:8: cmp1: expected the output to contain "yes deployed", found "no deployed"`)
	assert.Empty(t, result.Caveats)
	assert.Contains(t, result.Warnings[0], "the Scenarios share the lab")

	var features []struct {
		Elements []struct {
			Name  string
			Line  int
			Steps []struct{ Result struct{ Status string } }
		}
	}
	text, _ := os.ReadFile("out/cucumber.json")
	require.NoError(t, json.Unmarshal(text, &features))
	assert.Equal(t, "[{Says (no) 13 [{{passed}} {{failed}} {{skipped}} {{skipped}}]} {Says (yes) 14 [{{passed}} {{passed}} {{passed}} {{passed}}]} {Later 16 [{{passed}} {{passed}} {{skipped}}]}]",
		fmt.Sprint(features[0].Elements))
	var junit struct {
		Suites []struct {
			Name     string `xml:"name,attr"`
			Failures int    `xml:"failures,attr"`
		} `xml:"testsuite"`
	}
	text, _ = os.ReadFile("out/junit.xml")
	require.NoError(t, xml.Unmarshal(text, &junit))
	assert.Equal(t, "[{f 0} {F: Says (no) 1} {F: Says (yes) 0} {F: Later 0}]", fmt.Sprint(junit.Suites))
}

// godog's events format returns 0 after failures, and godog goes on after its context has ended.
func TestABoundSuiteCannotPassByGodogsFaults(t *testing.T) {
	t.Setenv("SEATRIAL_HOME", t.TempDir())
	for name, sentences := range map[string]string{"failure": `I run "false" on "ctl01"`, "own failure": "ours fails", "cancelled": "we cancel\nAnd ours runs"} {
		ctx, cancel := context.WithCancel(t.Context())
		lab, err := seatrial.Deploy(ctx, hello, seatrial.Options{Out: filepath.Join(t.TempDir(), "out")})
		require.NoError(t, err)
		code := godog.TestSuite{
			ScenarioInitializer: func(scenario *godog.ScenarioContext) {
				lab.Bind(scenario)
				scenario.Step(`^we cancel$`, func() { cancel() })
				scenario.Step(`^ours fails$`, func() error { return io.EOF })
				scenario.Step(`^ours runs$`, func() { t.Error("a step ran after the context had ended") })
			},
			Options: &godog.Options{Strict: true, Format: "events", Output: io.Discard, FeatureContents: []godog.Feature{
				{Name: "a.feature", Contents: []byte("Feature: F\nScenario: S\nWhen " + sentences)},
			}},
		}.Run()
		_, err = lab.Close(code != 0)
		assert.Error(t, err, name)
		cancel()
	}
}
