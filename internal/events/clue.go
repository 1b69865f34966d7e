package events

// Clue is the line of a failed try's log that best explains it.
type Clue struct {
	Line string `json:"line"`
	// Context tells faults with the same line apart. It is the task, the state or the test that failed.
	Context string `json:"context,omitempty"`
}
