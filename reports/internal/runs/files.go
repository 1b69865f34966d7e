package runs

import "slices"

// ByFile splits runs, the oldest first, by the file that they are of. A file that was
// edited is known by its place, and one that was moved by its text. A run that
// does not say what its file was counts as one of the file that ran next.
func ByFile(all []*Run) [][]*Run {
	var files [][]*Run

	byPlace := map[string]int{}
	byText := map[string]int{}
	index := 0

	for _, run := range slices.Backward(all) {
		if known, found := byPlace[run.File]; found {
			index = known
		} else if known, found := byText[run.FileDigest]; found {
			index = known
		} else if run.File != "" {
			index = len(files)
		}

		if index == len(files) {
			files = append(files, nil)
		}

		files[index] = append(files[index], run)

		if run.File != "" {
			byPlace[run.File] = index
			byText[run.FileDigest] = index
		}
	}

	for _, ofFile := range files {
		slices.Reverse(ofFile)
	}

	return files
}
