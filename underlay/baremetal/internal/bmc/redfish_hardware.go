package bmc

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
)

// mostPages bounds the requests for one log, which some BMCs hand out 50 entries or one entry at a time.
const mostPages = 100

// hardwareLogs are the makers' names for the log of the hardware. Others record logins and settings, and are long.
var hardwareLogs = []string{"sel", "iml", "eventlog", "log", "log1", "platformlog", "standardlog"}

type condition struct{ Health, HealthRollup string }

type logEntry struct {
	link
	Created, Severity, Message string
}

func isBad(health string) bool { return health == "Warning" || health == "Critical" }

func (s *system) health(context.Context) ([]Fault, error) {
	resource, err := s.read()
	if err != nil {
		return nil, err
	}

	var faults []Fault

	for _, part := range []struct {
		name   string
		status condition
	}{
		{"memory", resource.MemorySummary.Status},
		{"processors", resource.ProcessorSummary.Status},
		{"system", resource.Status},
	} {
		if health := cmp.Or(part.status.HealthRollup, part.status.Health); isBad(health) {
			faults = append(faults, healthFault(fmt.Sprintf("the health of the %s is %s", part.name, health)))
		}
	}

	return faults, nil
}

func (s *system) bookmark(ctx context.Context) (Bookmark, error) {
	faults, err := s.events(ctx, Bookmark{})

	var mark Bookmark
	for _, fault := range faults {
		mark.Seen = append(mark.Seen, fault.id)
	}

	return mark, err
}

// events reads the system's logs, or else its manager's. A manager of several systems has the faults of them all.
func (s *system) events(context.Context, Bookmark) ([]Fault, error) {
	resource, err := s.read()
	if err != nil {
		return nil, err
	}

	logs, err := s.hardwareLogs(resource.LogServices)

	if len(logs) == 0 && err == nil && len(resource.Links.ManagedBy) > 0 {
		var manager struct{ LogServices link }

		if _, err := s.get(resource.Links.ManagedBy[0].Path, &manager); err != nil {
			return nil, err
		}

		logs, err = s.hardwareLogs(manager.LogServices)
	}

	if err != nil {
		return nil, err
	}

	var faults []Fault

	for _, log := range logs {
		entries, err := s.entries(log)
		if err != nil {
			return nil, err
		}

		for _, entry := range entries {
			if isBad(entry.Severity) {
				created, _ := time.Parse(time.RFC3339, entry.Created) // the fault counts without its time
				faults = append(faults, Fault{Time: created, Text: entry.Severity + ": " + entry.Message, id: entry.Path + " " + entry.Created})
			}
		}
	}

	slices.SortStableFunc(faults, func(a, b Fault) int { return a.Time.Compare(b.Time) })

	return faults, nil
}

// hardwareLogs returns the paths of the collections of their entries.
func (s *system) hardwareLogs(services link) ([]string, error) {
	if services.Path == "" {
		return nil, nil
	}

	members, err := s.members(services.Path)
	if refusedWith(err, http.StatusNotFound, http.StatusNotImplemented) {
		return nil, nil
	}

	if err != nil {
		return nil, err
	}

	var logs []string

	for _, member := range members {
		var service struct {
			LogEntryType string
			Entries      link
		}

		if _, err := s.get(member.Path, &service); err != nil {
			return nil, err
		}

		isOfHardware := service.LogEntryType == "SEL" || slices.Contains(hardwareLogs, strings.ToLower(path.Base(member.Path)))
		if isOfHardware && service.Entries.Path != "" {
			logs = append(logs, service.Entries.Path)
		}
	}

	return logs, nil
}

func (s *system) entries(next string) ([]logEntry, error) {
	var all []logEntry

	for pages := 0; next != "" && pages < mostPages && len(all) < mostEntries; pages++ {
		var page struct {
			Members []logEntry
			Next    string `json:"Members@odata.nextLink"`
		}

		if _, err := s.get(next, &page); err != nil {
			return nil, err
		}

		all = append(all, page.Members...)
		next = page.Next
	}

	// Some BMCs list only links.
	for i := max(0, len(all)-mostPages); i < len(all); i++ {
		if all[i].Severity+all[i].Message != "" {
			continue
		}

		if _, err := s.get(all[i].Path, &all[i]); err != nil {
			return nil, err
		}
	}

	return all, nil
}
