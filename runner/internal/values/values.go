// Package values holds what a run learns that must stay out of its folder:
// captured values, secrets, and answers that must not be asked for twice.
package values

import (
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/seatrial/seatrial/internal/jsonl"
	"github.com/seatrial/seatrial/internal/mask"
)

// Record is a captured value, a remembered answer or a secret that turned up in the run.
type Record struct {
	Capture string `json:"capture,omitempty"`
	// Step is the key of the step that captured it, in that Round.
	Step  string `json:"step,omitempty"`
	Round int    `json:"round,omitempty"`
	Host  string `json:"host,omitempty"`
	// Missing means that the host should have captured the value, and did not.
	Missing bool   `json:"missing,omitempty"`
	Memory  string `json:"memory,omitempty"`
	Secret  bool   `json:"secret,omitempty"`
	// Value is bytes, since output need not be UTF-8.
	Value []byte `json:"value"`
}

// Store is a file of records. It is safe for concurrent use.
type Store struct {
	file    *jsonl.File[Record]
	secrets *mask.Set
	finding singleflight.Group

	mu sync.Mutex
	// captures has, for each name, the steps that captured it, the latest last.
	captures map[string][]*capture
	memory   map[string]string
	masked   map[string]bool
}

// Open reads the file, or creates it. Its secrets are added to secrets, also later ones.
func Open(path string, secrets *mask.Set) (*Store, error) {
	store := &Store{secrets: secrets, captures: map[string][]*capture{}, memory: map[string]string{}, masked: map[string]bool{}}

	file, err := jsonl.Open(path, 0o600, func(record Record) error {
		store.apply(record)

		return nil
	})
	if err != nil {
		return nil, err
	}

	store.file = file

	return store, nil
}

// Size returns how many bytes the file holds.
func (s *Store) Size() int64 { return s.file.Size() }

// Close puts the file on disk.
func (s *Store) Close() error { return s.file.Close() }

// Put stores a record.
func (s *Store) Put(record Record) error {
	if !s.apply(record) {
		return nil
	}

	return s.file.Append(record)
}

// apply reports whether the record is news.
func (s *Store) apply(record Record) bool {
	s.mu.Lock()
	defer s.mu.Unlock()

	value := string(record.Value)

	switch {
	case record.Secret:
		known := s.masked[value]
		s.masked[value] = true
		s.secrets.Add(value)

		return !known
	case record.Capture == "":
		earlier, known := s.memory[record.Memory]
		s.memory[record.Memory] = value

		return !known || earlier != value
	default:
		s.addCapture(record)

		return true
	}
}

// Memorize stores an answer under a key.
func (s *Store) Memorize(key, value string) error {
	return s.Put(Record{Memory: key, Value: []byte(value)})
}

// Recall returns the answer under a key.
func (s *Store) Recall(key string) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()

	value, known := s.memory[key]

	return value, known
}

// Remember calls find until it has once given an answer.
func (s *Store) Remember(key string, find func() (string, error)) (string, error) {
	answer, err, _ := s.finding.Do(key, func() (any, error) {
		if value, known := s.Recall(key); known {
			return value, nil
		}

		value, err := find()
		if err != nil {
			return value, err
		}

		return value, s.Memorize(key, value)
	})

	return answer.(string), err
}
