package underlay

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// bootEnd is a line of the lab's list of boots that have ended. Any process that uses the lab may add one.
type bootEnd struct {
	Host    string    `json:"host"`
	ID      string    `json:"id"`
	Noticed time.Time `json:"noticed"`
}

func (l *Lab) bootsFile() string { return filepath.Join(l.Dir(), "boots.jsonl") }

// EndedBoots returns the ids of the host's boots that a reboot or a power cut by the lab has ended.
// A boot in which this process never logged in is not among them.
func (h *Host) EndedBoots() []string { return h.lab.State().EndedBoots[h.Name] }

// BootsEndedSince returns the ids of the boots whose end was first noticed after a moment, whoever ended them.
func (h *Host) BootsEndedSince(moment time.Time) ([]string, error) {
	data, err := os.ReadFile(h.lab.bootsFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	var ids []string

	seen := map[string]bool{}

	for line := range strings.Lines(string(data)) {
		var end bootEnd

		isSound := json.Unmarshal([]byte(line), &end) == nil
		if !isSound || end.Host != h.Name || seen[end.ID] {
			continue
		}

		seen[end.ID] = true

		if end.Noticed.After(moment) {
			ids = append(ids, end.ID)
		}
	}

	return ids, nil
}

// sawBoot hears of each login.
func (h *Host) sawBoot(id string) {
	before := h.expectedBoot.Swap(&id)

	if before != nil && *before != id && *before != "" {
		_ = h.listBootEnd(*before) // a login must not fail for it
	}
}

func (h *Host) listBootEnd(id string) error {
	file, err := os.OpenFile(h.lab.bootsFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}

	err = json.NewEncoder(file).Encode(bootEnd{Host: h.Name, ID: id, Noticed: time.Now()})

	return errors.Join(err, file.Close())
}

func (h *Host) endBoot(id string) error {
	if id == "" || slices.Contains(h.EndedBoots(), id) {
		return nil
	}

	err := h.lab.update(func(state *LabState) {
		ended := map[string][]string{}
		maps.Copy(ended, state.EndedBoots)
		ended[h.Name] = append(slices.Clip(ended[h.Name]), id)
		state.EndedBoots = ended
	})
	if err != nil {
		return err
	}

	return h.listBootEnd(id)
}
