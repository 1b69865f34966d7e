package private

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/runner/internal/plan"
)

func filesKey(step string) string { return "files of " + step }

// NoteFiles records the local files of a step as they are now.
func (s *State) NoteFiles(key string, node *plan.Node) error {
	if len(node.Files) == 0 {
		return nil
	}

	digests, err := json.Marshal(node.FileDigests())
	if err != nil {
		return err
	}

	return s.Values.Memorize(filesKey(key), string(digests))
}

// ChangedFiles returns the local files of a step that are not as they were noted. Before
// the step has run, a file that has appeared does not count, since an earlier step may have made it.
func (s *State) ChangedFiles(key string, node *plan.Node, hasRun bool) []string {
	var noted map[string]string

	text, known := s.Values.Recall(filesKey(key))
	if !known || json.Unmarshal([]byte(text), &noted) != nil {
		return nil
	}

	current := node.FileDigests()

	paths := maps.Clone(noted)
	if hasRun {
		maps.Copy(paths, current)
	}

	return slices.DeleteFunc(slices.Sorted(maps.Keys(paths)), func(path string) bool { return noted[path] == current[path] })
}
