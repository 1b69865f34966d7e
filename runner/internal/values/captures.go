package values

import (
	"maps"
	"slices"
	"strings"
)

// Sight is how much of a step's captures another step sees.
type Sight int

// LatestBatch is for two steps of one rolling group.
const (
	Nothing Sight = iota
	LatestBatch
	Everything
)

// capture is what one step captured under a name.
type capture struct {
	step string
	// all has every batch of a rolling group, and latest only that of the last round.
	all, latest byHost
	round       int
}

type byHost struct {
	records map[string]Record
	// joined is made when it is first asked for.
	joined *string
}

func (s *Store) addCapture(record Record) {
	captures := s.captures[record.Capture]

	current := &capture{step: record.Step}
	if len(captures) > 0 && captures[len(captures)-1].step == record.Step {
		current = captures[len(captures)-1]
	}

	if current.round != record.Round {
		current.latest = byHost{}
		current.round = record.Round
	}

	current.all.set(record)
	current.latest.set(record)

	captures = slices.DeleteFunc(captures, func(other *capture) bool { return other.step == record.Step })
	s.captures[record.Capture] = append(captures, current)
}

// Visible returns the values on a host, or with "" on none. A host has the value that it captured
// itself, or none if it failed to. Any other has those of all hosts, a line each in the order of their names.
func (s *Store) Visible(host string, sightOf func(step string) Sight) map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()

	visible := make(map[string]string, len(s.captures))

	for name, captures := range s.captures {
		for _, one := range captures {
			switch sightOf(one.step) {
			case Everything:
				one.all.lay(visible, name, host)
			case LatestBatch:
				one.latest.lay(visible, name, host)
			}
		}
	}

	return visible
}

// DropBefore forgets what each step captured before the round that firstRound gives for it.
func (s *Store) DropBefore(firstRound func(step string) int) {
	s.mu.Lock()
	defer s.mu.Unlock()

	for _, captures := range s.captures {
		for _, one := range captures {
			first := firstRound(one.step)

			one.all.dropBefore(first)
			one.latest.dropBefore(first)
		}
	}
}

// HasCaptured reports whether any step has captured a value under a name.
func (s *Store) HasCaptured(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()

	return len(s.captures[name]) > 0
}

func (b *byHost) set(record Record) {
	if b.records == nil {
		b.records = map[string]Record{}
	}

	b.records[record.Host] = record
	b.joined = nil
}

func (b *byHost) dropBefore(round int) {
	maps.DeleteFunc(b.records, func(_ string, record Record) bool { return record.Round < round })
	b.joined = nil
}

// lay puts the host's value over that of earlier steps.
func (b *byHost) lay(visible map[string]string, name, host string) {
	own, tookPart := b.records[host]

	switch {
	case own.Missing:
		delete(visible, name)
	case tookPart:
		visible[name] = string(own.Value)
	case b.join() != nil:
		visible[name] = *b.joined
	}
}

// join returns nil where no host has a value.
func (b *byHost) join() *string {
	if b.joined != nil {
		return b.joined
	}

	var lines []string

	for _, host := range slices.Sorted(maps.Keys(b.records)) {
		if record := b.records[host]; !record.Missing {
			lines = append(lines, string(record.Value))
		}
	}

	if lines != nil {
		b.joined = new(strings.Join(lines, "\n"))
	}

	return b.joined
}
