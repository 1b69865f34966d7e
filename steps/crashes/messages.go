package crashes

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// The words in host.sh must let through each line that these match.
var (
	oomKill   = regexp.MustCompile(`Killed process \d+(?:, UID \d+,)? \((.*?)\)`)
	userFault = regexp.MustCompile(`^(?:traps: (.*?)\[\d+\]:? |(.*?)\[\d+\]: segfault at )`)
	kernelBug = regexp.MustCompile(`^(?:Oops[: ]|Internal error: Oops|(?:\w+ )?(?:watchdog: )?BUG: |kernel BUG at |general protection fault|Kernel panic|.*[Hh]ard LOCKUP)`)

	unitFailed    = regexp.MustCompile(`^(\S+): Failed with result '(.*)'`)
	unitEntered   = regexp.MustCompile(`^(?:Unit (\S+)|(\S+): Unit) entered failed state`)
	unitRestarted = regexp.MustCompile(`^(\S+?):? (?:Scheduled restart job|.*, scheduling restart)`)
	unitOOM       = regexp.MustCompile(`^(\S+): systemd-oomd killed `)
	dumpedCore    = regexp.MustCompile(`^Process \d+ \((.*?)\) of user \d+ .*dumped core`)
)

// inKernelMessage returns a crash with no kind for a message that tells of none.
func inKernelMessage(message string) crash {
	if match := oomKill.FindStringSubmatch(message); match != nil {
		return crash{kind: oom, names: match[1:], text: "the kernel killed " + match[1] + " for lack of memory", times: 1}
	}

	if match := userFault.FindStringSubmatch(message); match != nil {
		program := cmp.Or(match[1], match[2])

		return crash{kind: cores, names: []string{program}, text: program + " crashed: " + message, times: 1}
	}

	if kernelBug.MatchString(message) {
		return crash{kind: oops, names: []string{message, strings.ReplaceAll(message, "/", " ")}, text: "the kernel: " + message, times: 1}
	}

	return crash{}
}

// inUnitMessage is for what systemd says. One failure can have several lines, so only one of them adds to times.
func inUnitMessage(message string) crash {
	ofUnit := func(kind, unit, what string, times int) crash {
		names := []string{unit, strings.TrimSuffix(unit, path.Ext(unit))}

		return crash{kind: kind, names: names, text: "unit " + unit + " " + what, times: times, unit: unit}
	}

	if match := unitFailed.FindStringSubmatch(message); match != nil {
		return ofUnit(units, match[1], "failed with result "+match[2], 1)
	}

	if match := unitEntered.FindStringSubmatch(message); match != nil {
		return ofUnit(units, cmp.Or(match[1], match[2]), "failed", 0)
	}

	if match := unitRestarted.FindStringSubmatch(message); match != nil {
		return ofUnit(units, match[1], "ended, and was restarted", 0)
	}

	if match := unitOOM.FindStringSubmatch(message); match != nil {
		return ofUnit(oom, match[1], "was killed by systemd-oomd for lack of memory", 1)
	}

	if match := dumpedCore.FindStringSubmatch(message); match != nil {
		return crash{kind: cores, names: match[1:], text: match[1] + " dumped core"}
	}

	return crash{}
}

// inFile also names a core file by the parts of its name, one of which is mostly the program's.
func inFile(file string) crash {
	base := path.Base(file)

	names := slices.Concat([]string{file, base}, strings.Split(base, "."))
	if strings.HasPrefix(base, "_") { // apport's, as in _usr_bin_sleep.0.crash
		program, _, _ := strings.Cut(base[strings.LastIndex(base, "_")+1:], ".")
		names = append(names, program)
	}

	isKernels := base == "vmcore" || strings.HasPrefix(base, "dump.") || strings.Contains(file, "/pstore/")
	if isKernels {
		return crash{kind: oops, names: names, text: "the kernel left the record of a crash in " + file, times: 1, file: file}
	}

	return crash{kind: cores, names: names, text: "a new core file, " + file, times: 1, file: file}
}
