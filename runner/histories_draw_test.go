package runner_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
)

var (
	storyHosts  = []string{"a", "b", "c"}
	storyPhases = []string{"steps", "verify", "on_failure", "finally"}
)

// condition is a kind of when. The zero value is none.
type condition int

const (
	// notOnB holds on every host but b.
	notOnB condition = iota + 1
	// untouched holds until the step's first command has run on the host, as `test ! -d app` does before `mkdir app`.
	untouched
	never
	broken
)

// act is a drawn step: a command, a change of power or of the inventory, or a group.
type act struct {
	// name is a command's. It stays when the command is edited, which counts edits up.
	name  string
	edits int
	// inserted marks a command that a resume added. It runs on the lab as later steps have left it.
	inserted bool
	// fails says how many runs of the command fail on each host before one passes.
	fails  map[string]int
	power  string
	forget bool

	hosts           []string
	when            condition
	tries           int
	skipFail        bool
	skipUnreachable bool

	rolling        bool
	steps, finally []*act
}

func (a *act) isGroup() bool { return a.steps != nil }

// walk visits each step ahead of what it holds, with the groups around it.
func walk(acts, around []*act, visit func(one *act, around []*act)) {
	for _, one := range acts {
		visit(one, around)
		walk(slices.Concat(one.steps, one.finally), append(slices.Clip(around), one), visit)
	}
}

func (a *act) commands() (all []*act) {
	walk([]*act{a}, nil, func(one *act, _ []*act) {
		if one.name != "" {
			all = append(all, one)
		}
	})

	return all
}

// story is a drawn scenario.
type story struct {
	*rand.Rand
	phases map[string][]*act
	named  int
}

func (s *story) oneIn(n int) bool { return s.IntN(n) == 0 }
func (s *story) anyHost() string  { return storyHosts[s.IntN(len(storyHosts))] }

// place is what may be drawn somewhere.
type place struct {
	depth                        int
	inVerify, inRolling, cleanup bool
}

func drawStory(random *rand.Rand) *story {
	s := &story{Rand: random}
	s.phases = map[string][]*act{
		"steps":      s.list(1+s.IntN(3), place{depth: 2}),
		"verify":     s.list(1, place{depth: 1, inVerify: true}),
		"on_failure": s.list(s.IntN(2), place{cleanup: true}),
		"finally":    s.list(s.IntN(3)/2, place{cleanup: true}),
	}

	return s
}

func (s *story) list(length int, at place) []*act {
	var acts []*act

	for range length {
		switch changesHosts := s.oneIn(7) || at.cleanup && s.oneIn(2); {
		case at.depth > 0 && s.oneIn(3):
			acts = append(acts, s.group(at))
		case changesHosts && !at.inVerify:
			acts = append(acts, s.hostChange())
		default:
			acts = append(acts, s.command(at))
		}
	}

	return acts
}

func (s *story) hostChange() *act {
	change := &act{hosts: []string{s.anyHost()}, power: []string{"off", "off", "on", ""}[s.IntN(4)]}
	change.forget = change.power == ""

	return change
}

func (s *story) command(at place) *act {
	s.named++

	command := s.options(at)
	command.name = fmt.Sprint("c", s.named)
	command.skipUnreachable = s.oneIn(3)
	command.fails = map[string]int{}

	if !at.inRolling {
		command.hosts = [][]string{{"a"}, {"a", "b"}, {"a", "b"}, {"b", "c"}, storyHosts}[s.IntN(5)]
	}

	if s.oneIn(3) {
		command.fails[s.anyHost()] = []int{1, 1, 1, 2, 99}[s.IntN(5)]
	}

	return command
}

func (s *story) group(at place) *act {
	group := s.options(at)

	if !at.inRolling && s.oneIn(3) {
		group.rolling = true
		group.hosts = storyHosts[s.IntN(2):]
	}

	at.depth--
	at.inRolling = at.inRolling || group.rolling

	group.steps = append([]*act{s.command(at)}, s.list(s.IntN(2), at)...)

	at.depth = 0
	at.cleanup = true
	group.finally = s.list(s.IntN(2), at)

	return group
}

func (s *story) options(at place) *act {
	drawn := &act{tries: 1, skipFail: !at.inVerify && s.oneIn(10)}

	if s.oneIn(4) {
		drawn.tries = 2
	}

	if s.oneIn(3) {
		drawn.when = []condition{notOnB, untouched, untouched, untouched, never, broken}[s.IntN(6)]
	}

	return drawn
}

// yaml writes the scenario. Its commands keep their files in a folder.
func (s *story) yaml(dir string) string {
	text := "underlay: {driver: mortal, hosts: [a, b, c]}\n"

	for _, phase := range storyPhases {
		list, _ := json.Marshal(written(s.phases[phase], dir))
		text += phase + ": " + string(list) + "\n"
	}

	return text
}

func written(acts []*act, dir string) []map[string]any {
	list := []map[string]any{}

	for _, one := range acts {
		list = append(list, one.written(dir))
	}

	return list
}

func (a *act) written(dir string) map[string]any {
	step := map[string]any{}

	set := func(applies bool, key string, value any) {
		if applies {
			step[key] = value
		}
	}

	set(a.name != "", "cmd", fmt.Sprintf("name=%s edits=%d %s dir=%s; . $dir/work", a.name, a.edits, unsigned, dir))
	set(a.name != "", "description", a.name)
	set(a.power != "", "power", a.power)
	set(a.forget, "inventory", "forget")
	set(a.hosts != nil && !a.rolling, "hosts", a.hosts)
	set(a.rolling, "rolling", map[string]any{"hosts": a.hosts})
	set(a.tries > 1, "retry", map[string]int{"count": a.tries, "delay": 0})
	set(a.skipFail, "skip_fail", true)
	set(a.skipUnreachable, "unreachable", "skip")
	set(a.steps != nil, "steps", written(a.steps, dir))
	set(a.finally != nil, "finally", written(a.finally, dir))

	switch a.when {
	case notOnB:
		step["when"] = "test $SEATRIAL_HOST != b"
	case untouched:
		step["when"] = fmt.Sprintf("test ! -e %s/%s.$SEATRIAL_HOST.runs", dir, a.commands()[0].name)
	case never:
		step["when"] = false
	case broken:
		step["when"] = "no-such-command"
	}

	return step
}
