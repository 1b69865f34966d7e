package saltout

import (
	"bytes"
	"encoding/binary"
	"slices"
)

const (
	summaryEnd   = "Total states run:"
	notAvailable = "' is not available"
	notLoaded    = "' __virtual__ returned False"
	batchStart   = "Executing run on ["
)

// failurePhrases are Salt's own words, wherever an outputter or a pipe puts them in a line.
var failurePhrases = []string{
	"Minion did not return",
	"did not respond. No job will be sent",
	"failed to respond to job sent",
	"No minions matched the target",
	"Data failed to compile",
	"No matching sls found",
	"is running as PID",
	"Salt request timed out",
	"The minion function caused an exception",
	"Exception occurred in runner",
	"Unable to serialize output to json",
}

var (
	failureBytes = asBytes(failurePhrases)
	failures     = newPhraseFilter(failurePhrases)
	notable      = newPhraseFilter(slices.Concat(failurePhrases, []string{summaryEnd, notAvailable, notLoaded, batchStart}))
)

func hasFailurePhrase(line []byte) bool {
	if !failures.mayMatch(line) {
		return false
	}

	return slices.ContainsFunc(failureBytes, func(phrase []byte) bool { return bytes.Contains(line, phrase) })
}

func asBytes(phrases []string) [][]byte {
	converted := make([][]byte, len(phrases))
	for i, phrase := range phrases {
		converted[i] = []byte(phrase)
	}

	return converted
}

const (
	windowSize = 8
	hashBits   = 16
)

// phraseFilter rules out, without reading all of it, that a line holds one of several phrases.
//
// It knows a hash of each 8-byte window of each phrase. Even the shortest phrase has stride
// windows in a row, so wherever it stands in a line, a look at every stride-th window finds one.
type phraseFilter struct {
	windows [1 << hashBits / 64]uint64
	stride  int
}

func newPhraseFilter(phrases []string) *phraseFilter {
	filter := &phraseFilter{stride: len(phrases[0])}

	for _, phrase := range phrases {
		windows := len(phrase) - windowSize + 1
		filter.stride = min(filter.stride, windows)

		for at := range windows {
			hash := hashWindow([]byte(phrase[at:]))
			filter.windows[hash/64] |= 1 << (hash % 64)
		}
	}

	return filter
}

func (f *phraseFilter) mayMatch(line []byte) bool {
	if len(line) < f.stride+windowSize-1 {
		return false
	}

	for at := f.stride - 1; at+windowSize <= len(line); at += f.stride {
		hash := hashWindow(line[at:])
		if f.windows[hash/64]&(1<<(hash%64)) != 0 {
			return true
		}
	}

	return false
}

// hashWindow is Fibonacci hashing of the first 8 bytes.
func hashWindow(text []byte) uint64 {
	return binary.LittleEndian.Uint64(text) * 0x9e3779b97f4a7c15 >> (64 - hashBits)
}
