package suite

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/runner/internal/gherkin"
	"github.com/seatrial/seatrial/scenarios"
)

// Member is one run of a suite. P is the caller's plan.
type Member[P any] struct {
	Files []string
	Plan  P
	// Scenario is nil where the first file could not be read.
	Scenario *scenarios.Scenario
	// Untagged says that the tags select nothing of its features, which are otherwise sound.
	Untagged bool
}

// Planner is what a suite needs from the runner.
type Planner[P any] struct {
	// Prepare plans files as one run.
	Prepare func(files ...string) Member[P]
	// HasSteps reports whether a template renders to a scenario with hosts, and with steps or verify.
	HasSteps func(path string) bool
}

// Suite is the runs that some files and folders stand for.
type Suite[P any] struct {
	Members []Member[P]
	LeftOut LeftOut
	// Several says that each run needs a folder of its own, as it does whenever a folder was named.
	Several bool
}

// Gather plans every scenario of the paths. The suite's LeftOut is good also with an error.
func Gather[P any](paths []string, planner Planner[P]) (Suite[P], error) {
	found := &finder{hasSteps: planner.HasSteps}
	err := found.find(paths)

	s := Suite[P]{LeftOut: found.leftOut}
	if err != nil {
		return s, err
	}

	s.prepare(found.files, planner)
	s.joinFeatures(planner)
	s.dropUntagged()
	if len(s.Members) == 0 {
		return s, fmt.Errorf("expected a scenario that no other includes under %s, found none", strings.Join(paths, " or "))
	}

	s.Several = len(s.Members) > 1 || IsFolder(paths[0])

	return s, nil
}

func (f *finder) find(paths []string) error {
	if len(paths) == 0 {
		return errors.New("expected a scenario or a folder, found none")
	}

	for _, path := range paths {
		if !IsFolder(path) {
			f.files = append(f.files, file{path: path})
			continue
		}

		before := len(f.files)
		if err := f.walk(path); err != nil {
			return err
		}
		if len(f.files) == before {
			return fmt.Errorf("expected a .feature file, or a .yaml file with steps or verify, under %s, found none", path)
		}
	}

	return nil
}

// prepare plans each file, but for those of a folder that another includes. Step files are one run.
func (s *Suite[P]) prepare(files []file, planner Planner[P]) {
	var all []Member[P]
	for _, one := range files {
		member := planner.Prepare(one.path)

		startsChain := len(all) == 0 && len(files) > 1 && member.Scenario != nil && member.Scenario.Form == scenarios.StepFile
		if startsChain {
			s.Members = []Member[P]{planner.Prepare(pathsOf(files)...)}
			return
		}
		all = append(all, member)
	}

	included, underlays := usedBy(all)
	for i, member := range all {
		path := files[i].path

		if files[i].inFolder && included[absolute(path)] && !member.includes(path) {
			s.LeftOut = append(s.LeftOut, Omission{path, Included})
		} else {
			s.Members = append(s.Members, member)
		}
	}

	for i, omission := range s.LeftOut {
		if path := absolute(omission.Path); included[path] || underlays[path] {
			s.LeftOut[i].Why = Included
		}
	}
}

func pathsOf(files []file) []string {
	var paths []string
	for _, one := range files {
		paths = append(paths, one.path)
	}

	return paths
}

// usedBy returns the absolute paths of the files that the members include, and of their underlays.
func usedBy[P any](members []Member[P]) (included, underlays map[string]bool) {
	included = map[string]bool{}
	underlays = map[string]bool{}

	for _, member := range members {
		if member.Scenario == nil {
			continue
		}

		for _, path := range member.Scenario.Includes {
			included[absolute(path)] = true
		}
		if member.Scenario.Underlay != nil {
			underlays[absolute(member.Scenario.Underlay.Path)] = true
		}
	}

	return included, underlays
}

// includes is asked of a member's own file: one that includes itself stays, so that its cycle is reported.
func (m Member[P]) includes(path string) bool {
	return m.Scenario != nil && slices.ContainsFunc(m.Scenario.Includes, func(other string) bool { return absolute(other) == absolute(path) })
}

func absolute(path string) string {
	full, err := filepath.Abs(path)
	if err != nil {
		return path
	}

	return full
}

// joinFeatures makes one run of the features that name the same deployment, so that it is deployed once.
func (s *Suite[P]) joinFeatures(planner Planner[P]) {
	var joined []Member[P]
	byDeployment := map[string]int{}

	for _, member := range s.Members {
		if member.Scenario == nil || !gherkin.IsFeature(member.Files[0]) {
			joined = append(joined, member)
			continue
		}

		at, known := byDeployment[member.Scenario.Path]
		if known {
			joined[at].Files = slices.Concat(joined[at].Files, member.Files)
			continue
		}

		byDeployment[member.Scenario.Path] = len(joined)
		joined = append(joined, member)
	}

	for i, member := range joined {
		if len(member.Files) > 1 && gherkin.IsFeature(member.Files[0]) {
			joined[i] = planner.Prepare(member.Files...)
		}
	}

	s.Members = joined
}

// dropUntagged leaves out the features of which the tags select nothing. If that is all, they stay, and fail.
func (s *Suite[P]) dropUntagged() {
	var selected []Member[P]
	var dropped LeftOut

	for _, member := range s.Members {
		if !member.Untagged {
			selected = append(selected, member)
			continue
		}
		for _, path := range member.Files {
			dropped = append(dropped, Omission{path, Untagged})
		}
	}

	if len(selected) > 0 {
		s.Members = selected
		s.LeftOut = append(s.LeftOut, dropped...)
	}
}
