package remote

import (
	"errors"
	"strconv"
	"strings"
)

// processTree is a command's session and all that descends from it.
type processTree struct {
	leader, startTime int64
	// known holds the start times of members, which stay members when they lose their parent.
	known map[int64]int64
}

type processRow struct{ pid, parent, session, startTime int64 }

func newProcessTree(leader, startTime int64) *processTree {
	return &processTree{leader: leader, startTime: startTime, known: map[int64]int64{}}
}

// living returns the pids of the members in what st_processes printed.
func (t *processTree) living(table string) ([]string, error) {
	rows := parseProcesses(table)
	if len(rows) == 0 {
		return nil, errors.New("the host's processes cannot be listed")
	}

	leaderReused := t.leaderReused(rows)
	members := map[int64]bool{}

	var living []string

	for grown := true; grown; {
		grown = false

		for _, row := range rows {
			inSession := !leaderReused && (row.session == t.leader || row.pid == t.leader)
			belongs := inSession || members[row.parent] || t.wasMember(row)

			if belongs && !members[row.pid] {
				members[row.pid] = true
				t.known[row.pid] = row.startTime
				living = append(living, strconv.FormatInt(row.pid, 10))
				grown = true
			}
		}
	}

	return living, nil
}

// leaderReused reports whether another process has the leader's pid by now.
func (t *processTree) leaderReused(rows []processRow) bool {
	for _, row := range rows {
		if row.pid == t.leader {
			return t.startTime != 0 && row.startTime != t.startTime
		}
	}

	return false
}

func (t *processTree) wasMember(row processRow) bool {
	startTime, known := t.known[row.pid]
	return known && startTime == row.startTime
}

// parseProcesses reads lines of /proc/PID/stat, or of ps where the group stands for the session. It leaves zombies out.
func parseProcesses(table string) []processRow {
	var rows []processRow

	for line := range strings.Lines(table) {
		pid, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		fields := strings.Fields(rest[strings.LastIndexByte(rest, ')')+1:])

		if len(fields) < 3 || parseNumber(pid) <= 0 || fields[0][0] == 'Z' {
			continue
		}

		row := processRow{pid: parseNumber(pid), parent: parseNumber(fields[1]), session: parseNumber(fields[2])}
		if len(fields) >= 20 {
			row.session = parseNumber(fields[3])
			row.startTime = parseNumber(fields[19])
		}

		rows = append(rows, row)
	}

	return rows
}
