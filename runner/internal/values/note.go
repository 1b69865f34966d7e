package values

import (
	"encoding/json"

	"github.com/seatrial/seatrial/underlay"
)

// restoredStep stands for whichever step captured a value before a snapshot.
const restoredStep = "restored"

// Note is what a run keeps with a snapshot, for the runs that start from it.
type Note struct {
	// Key is empty where the inputs do not explain the lab's state, so it cannot be reused.
	Key    string   `json:"key,omitempty"`
	Values []Record `json:"values,omitempty"`
	// Tolerated holds the message of each earlier step that failed, by id.
	Tolerated map[string]string `json:"tolerated,omitempty"`
}

// NoteOf returns the note of a lab's snapshot. One that was taken by hand has an empty one.
func NoteOf(lab underlay.LabState, snapshot string) Note {
	var note Note

	if found, err := lab.Find(snapshot); err == nil {
		_ = json.Unmarshal(found.Note, &note)
	}

	return note
}

// Portable returns the captures and secrets, which another run can start from.
func (s *Store) Portable() []Record {
	s.mu.Lock()
	defer s.mu.Unlock()

	var records []Record

	for secret := range s.masked {
		records = append(records, Record{Secret: true, Value: []byte(secret)})
	}

	for name, captures := range s.captures {
		latest := map[string]Record{}

		for _, one := range captures {
			if one.all.join() != nil {
				clear(latest)
			}

			for host, record := range one.all.records {
				latest[host] = Record{Capture: name, Host: host, Missing: record.Missing, Value: record.Value}
			}
		}

		for _, record := range latest {
			records = append(records, record)
		}
	}

	return records
}

// Restore takes in what was captured before a snapshot.
func (s *Store) Restore(note Note) error {
	for _, record := range note.Values {
		record.Step = restoredStep

		if err := s.Put(record); err != nil {
			return err
		}
	}

	return nil
}
