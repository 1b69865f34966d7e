package salt

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
)

var (
	functionName = regexp.MustCompile(`^\w+\.\w+$`)
	keywordName  = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	// stateFunctions run states: they take queue, and answer with each state's result.
	stateFunctions = []string{
		"state.sls", "state.apply", "state.highstate", "state.top", "state.single", "state.sls_id",
		"state.high", "state.template", "state.template_str", "state.test",
	}
)

type call struct {
	Do          string       `yaml:"do" enum:"enforceState,enforceStates,runState,runStates" doc:"tcp-qa's form, with the other keys beside it. After runState, state names a function."`
	Target      string       `yaml:"target" doc:"A compound target, as for salt -C."`
	State       []string     `yaml:"state" doc:"A state to apply, or a list to apply one after another. a,b applies two in one run."`
	States      []string     `yaml:"states" doc:"The same as state."`
	Function    string       `yaml:"function" doc:"A function to call, such as service.restart or state.highstate."`
	Orchestrate string       `yaml:"orchestrate" doc:"An orchestration to run with salt-run. It takes no target."`
	Event       *event       `yaml:"event" doc:"An event to send: from the target's minions, or without a target from the master."`
	Args        []string     `yaml:"args" doc:"Arguments, each as on Salt's command line, so name=value is a keyword."`
	Expect      []string     `yaml:"expect" json:",omitzero" doc:"What each minion must answer to a function, such as false, or a list of the answers that will do. For cmd.run, its standard output."`
	Kwargs      decode.Value `yaml:"kwargs" doc:"Keyword arguments, with their YAML types. They never appear in a process's arguments."`
	Pillar      decode.Value `yaml:"pillar" doc:"Pillar data for this run. It never appears in a process's arguments."`
	Exclude     []string     `yaml:"exclude" doc:"SLS names to leave out of a state run."`
	Batch       batchSize    `yaml:"batch" doc:"How many minions Salt works on at a time: a number or a percentage (all)."`
	Queue       bool         `yaml:"queue" doc:"Let a state run wait for one that is already running on the minion (true)."`
	Private     bool         `yaml:"private" doc:"Keep args out of every process's arguments, also where they hold no known secret."`
	master      `yaml:",inline"`
}

type event struct {
	Tag  string       `yaml:"tag" short:"true" required:"true" doc:"The event's tag."`
	Data decode.Value `yaml:"data" doc:"The event's data. It never appears in a process's arguments."`
}

// batchSize is what salt -b takes, or "" for all at once.
type batchSize string

func (b *batchSize) UnmarshalText(text []byte) error {
	if *b = batchSize(text); *b == "all" {
		*b = ""
	}
	return new(scenarios.Batch).UnmarshalText(text)
}

// work returns the states to apply, or else the functions to call.
func (c *call) work() (states, functions []string) {
	states = slices.Concat(c.State, c.States)
	if strings.HasPrefix(c.Do, "run") {
		states, functions = nil, states
	}
	if c.Function != "" {
		functions = append(functions, c.Function)
	}
	return states, functions
}

// mappings returns the keys whose values the decoder leaves as they were written.
func (c *call) mappings() []decode.Entry {
	all := []decode.Entry{{Name: "kwargs", Value: c.Kwargs}, {Name: "pillar", Value: c.Pillar}}
	if c.Event != nil {
		all = append(all, decode.Entry{Name: "event.data", Value: c.Event.Data})
	}
	return all
}

func (c *call) Summary() string {
	states, functions := c.work()
	what := strings.Join(slices.Concat(states, functions), ", ")
	switch {
	case c.Orchestrate != "":
		what = "orchestrate " + c.Orchestrate
	case c.Event != nil:
		what = "send " + c.Event.Tag
	}
	if c.Target == "" {
		return what
	}
	return what + " on " + c.Target
}

func (c *call) Review(r steps.Review) {
	defaultToMaster(r)
	var given []string
	for i, has := range []bool{len(c.State) > 0, len(c.States) > 0, c.Function != "", c.Orchestrate != "", c.Event != nil} {
		if has {
			given = append(given, []string{"state", "states", "function", "orchestrate", "event"}[i])
		}
	}
	const choice = "expected one of state, states, function, orchestrate and event, found "
	switch {
	case len(given) == 0:
		r.Errorf("", choice+"none")
		return
	case len(given) > 1:
		r.Errorf(given[1], choice+"%s", strings.Join(given, " and "))
		return
	case c.Orchestrate != "" && c.Target != "":
		r.Errorf("target", "an orchestration names its own targets, so it takes no target")
	case c.Orchestrate == "" && c.Event == nil && strings.TrimSpace(c.Target) == "":
		r.Errorf("target", `"target" is missing or empty`)
	case c.Target == "" && (c.Batch != "" || c.MinionTimeout > 0):
		r.Errorf("batch", "batch and minion_timeout are for a target's minions, and this %s has no target", given[0])
	}
	c.reviewNames(r, given[0])
	for _, mapping := range c.mappings() {
		reviewMapping(r, mapping.Name, mapping.Value)
	}
}

func (c *call) reviewNames(r steps.Review, key string) {
	states, functions := c.work()
	for _, state := range states {
		if strings.TrimSpace(state) == "" {
			r.Errorf(key, "%s: expected a state's name, found an empty one", key)
		}
	}
	runsStates := c.Event == nil
	for _, function := range functions {
		if captured.In(function) {
			continue
		}
		if runsStates = runsStates && slices.Contains(stateFunctions, function); !functionName.MatchString(function) {
			r.Errorf(key, "%s: expected a function such as service.restart, with its arguments in args, found %.100q", key, function)
		}
	}
	if !runsStates && !c.Pillar.IsNull() {
		r.Errorf("pillar", "pillar is for states and orchestrations; a function takes kwargs, and an event data")
	}
	if !runsStates && len(c.Exclude) > 0 {
		r.Errorf("exclude", `exclude leaves states out, and this step runs none; to leave minions out, add "and not …" to the target`)
	}
	hasPlainAnswer := len(functions) > 0 && !slices.ContainsFunc(functions, func(name string) bool { return slices.Contains(stateFunctions, name) })
	if len(c.Expect) > 0 && !hasPlainAnswer {
		r.Errorf("expect", "expect is for the answer of a function; states, orchestrations and events are judged by their results")
	}
	for _, entry := range c.Kwargs.Entries() {
		if !keywordName.MatchString(entry.Name) {
			r.Errorf("kwargs", "kwargs: expected a keyword's name, found %.100q", entry.Name)
		}
	}
}

// requests returns the step's calls of Salt, in order.
func (c *call) requests(v *values) (all []request) {
	add := func(function string, first ...word) {
		q := request{master: c.master, target: c.Target, batch: c.Batch, function: function, arguments: first, expected: c.Expect}
		for _, text := range c.Args {
			q.arguments = append(q.arguments, word{text, c.Private})
		}
		if c.Queue && slices.Contains(stateFunctions, function) && !c.setsQueue() {
			q.arguments = append(q.arguments, word{text: "queue=True"})
		}
		if len(c.Exclude) > 0 {
			q.arguments = append(q.arguments, word{text: "exclude=" + strings.Join(c.Exclude, ",")})
		}
		for _, entry := range c.Kwargs.Entries() {
			q.arguments = append(q.arguments, word{entry.Name + "=" + v.encode(entry.Name, entry.Value), true})
		}
		if !c.Pillar.IsNull() {
			q.arguments = append(q.arguments, word{"pillar=" + v.encode("", c.Pillar), true})
		}
		all = append(all, q.askingForRetcode())
	}
	switch {
	case c.Orchestrate != "":
		add(orchestrate, word{text: c.Orchestrate})
	case c.Event != nil && c.Event.Data.IsNull():
		add("event.send", word{text: c.Event.Tag})
	case c.Event != nil:
		add("event.send", word{text: c.Event.Tag}, word{v.encode("", c.Event.Data), true})
	}
	states, functions := c.work()
	for _, state := range states {
		add("state.sls", word{text: state})
	}
	for _, function := range functions {
		add(function)
	}
	return all
}

func (c *call) setsQueue() bool {
	return !c.Kwargs.Get("queue").IsAbsent() || slices.ContainsFunc(c.Args, func(text string) bool { return strings.HasPrefix(text, "queue=") })
}

func (c *call) Run(ctx context.Context, env *steps.Env) error {
	host, err := pickMaster(ctx, env)
	if err != nil {
		return err
	}
	v, err := loadValues(env, c.mappings())
	if err != nil {
		return err
	}
	s, requests := session{env: env, host: host}, c.requests(v)
	states, functions := c.work()
	for i, q := range requests {
		if err := s.perform(ctx, q, i); err != nil && len(requests) > 1 {
			return fmt.Errorf("%s (%d of %d): %w", slices.Concat(states, functions)[i], i+1, len(requests), err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
