package capture

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/walk"
	"github.com/seatrial/seatrial/internal/plain"
)

// mostListed bounds the lines on files that were not understood.
const mostListed = 100

// account has a line for each loose file, and one for each report.
func (r *reading) account() []string {
	var used, unused []string

	read := map[walk.Name][]string{}
	passed := map[walk.Name]int{}

	for folder, count := range r.passed {
		if bundle, found := r.bundleAround(folder); found {
			folder = bundle
		}

		passed[folder] += count
	}

	for _, file := range r.files {
		bundle, inBundle := r.bundleAround(file.Name)

		switch {
		case file.problem == nil && inBundle:
			read[bundle] = append(read[bundle], strings.TrimPrefix(file.Path(), bundle.Path()+"/"))
		case file.problem == nil:
			used = append(used, fmt.Sprintf("used: %s (%s)", file, file.kind.name))
		case inBundle && errors.Is(file.problem, errUnknown):
			passed[bundle]++
		case errors.Is(file.problem, errStray):
			unused = append(unused, fmt.Sprintf("not used: %s: %v", file, file.problem))
		default:
			unused = append(unused, "not understood: "+file.explained())
		}
	}

	for _, bundle := range sortedNames(r.bundles) {
		slices.Sort(read[bundle])

		files := cmp.Or(plain.Some(read[bundle], 20), "nothing")
		used = append(used, fmt.Sprintf("used: %s (%s): %s; %s not needed", bundle, r.bundles[bundle], files, plain.Count(passed[bundle], "other file")))

		delete(passed, bundle)
	}

	for _, folder := range sortedNames(passed) {
		used = append(used, fmt.Sprintf("not needed: %s in the system folders of %s", plain.Count(passed[folder], "file"), folder))
	}

	if len(unused) > mostListed {
		unused = append(unused[:mostListed], "not understood: "+plain.Count(len(unused)-mostListed, "more file"))
	}

	return append(used, unused...)
}

// explained returns the file's problem after its name, which a parser's own errors start with.
func (f *sentFile) explained() string {
	if text := f.problem.Error(); strings.HasPrefix(text, f.String()+":") {
		return text
	}

	return fmt.Sprintf("%s: %v", f, f.problem)
}

func sortedNames[T any](byName map[walk.Name]T) []walk.Name {
	return slices.SortedFunc(maps.Keys(byName), func(a, b walk.Name) int { return cmp.Compare(a.Path(), b.Path()) })
}
