package cause

import (
	"regexp"
	"slices"
	"strings"
)

// class is how much a line says about a failure.
type class int

const (
	ordinary class = iota
	// summary says that something failed, and leaves why to another line.
	summary
	// trouble has a word that failures are told with.
	trouble
	// stated gives a reason, such as the text of an errno.
	stated
	// marked is called an error by the program that printed it.
	marked
)

var (
	reasons = []string{
		"no such ", "not found", "permission denied", "access denied", "not permitted", "refused", "no space left", "read-only file system",
		"already in use", "already exists", "file exists", "not a directory", "is a directory", "timed out", "deadline exceeded", "i/o timeout",
		"unreachable", "no route to host", "could not ", "couldn't ", "cannot ", "can't ", "unable to ", "does not exist", "doesn't exist",
		"not known", "out of memory", "segmentation fault", "core dumped", "syntax error", "unbound variable", "parameter not set",
		"forbidden", "unauthorized", "is invalid", "invalid ", "unknown ", "unrecognized ", "unexpected ", "undefined", "too many ",
		"failed to ", "did not ", "is not ", "unmet dependencies", "reset by peer", "broken pipe", "name resolution", "no module named",
		"not installed", "no installation candidate", "has expired", "bad ", "is masked", "refusing", "no minions matched",
	}
	troubles = []string{
		"error", "fail", "fatal", "panic", "exception", "denied", "timeout", "abort", "killed", "missing", "not ", "mismatch", "expected",
		"inactive", "unhealthy", "unavailable", "crash", "corrupt", "conflict", "wrong", "broken", "no ",
	}
)

var (
	// stamp is what syslog, the journal or a logger puts ahead of a message.
	stamp = regexp.MustCompile(`^(?:[A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d \S+ |\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d\S* |\[ *\d+\.\d+\] )`)

	mark = regexp.MustCompile(`^E: |(?i:(^|: )(error|fatal|panic|critical)( from server)?( \(\w+\)|\[\w+\])?[:!])|^dpkg: error|` +
		`^Syntax Error while loading YAML|` +
		`\b(ERROR|FATAL|CRITICAL)\b|level"?[=:] ?"?(error|fatal)|\[(error|emerg|crit|alert)\]|^[\w.]*[a-z](Error|Exception): `)

	// harmless is a warning, a command that the shell traces, advice, or a count of no failures.
	harmless = regexp.MustCompile(`^(\++ |[WN]: |[IW]\d{4} |(Get|Hit|Ign):\d|debconf: |Try ['"]|See ['"]|Run ['"]|[Uu]sage:|Hint:|hint:|Use ['"-])|` +
		`(?i:(^|: |\[)(warning|warn|deprecation warning|notice|note|info|debug) *[:\]])|\b(WARN|WARNING|INFO|DEBUG)\b|level"?[=:] ?"?(warn|info|debug)|` +
		`(?i:\b(0|no) (errors?|failures?|failed)\b|(failed|errors?|failures)[:=] *0\b|, ignoring\b)| not upgraded\.$|` +
		`^(Selecting previously|Preparing to unpack|Unpacking|Setting up) |^(Loaded: loaded|Docs:|Process:|Main PID:) `)

	summaries = regexp.MustCompile(`^(` + strings.Join([]string{
		// apt and dpkg
		`E: Sub-process .* returned an error code`, `E: Unable to correct problems`, `E: Some index files failed`, `E: Unable to fetch some archives`,
		`E: Unmet dependencies`, `Errors were encountered while processing`, `dpkg: error processing package `, `.* subprocess returned error exit status`,
		`dependency problems - leaving`, `dpkg-deb: error: .* subprocess was killed by signal \(Broken pipe\)`, `invoke-rc\.d: initscript .* failed`,
		// systemd
		`Job for \S+ failed`, `A dependency job for `, `Active: (failed|activating)`, `systemd\[\d+\]: (Failed to start|Dependency failed)`,
		`systemd\[\d+\]: \S+: (Main process exited|Control process exited|Failed with result|Start request repeated|Scheduled restart)`,
		`(\S+: )?.*[Uu]nit \S+ has a bad unit file setting`, `\S+: Unit configuration has fatal error`, `Unit \S+ failed to load properly`,
		// Kubernetes and Helm
		`E\d{4} \S+ +\d+ memcache\.go`, `Error: \d+ chart\(s\) linted`, `command terminated with exit code`,
		// Salt
		saltSummary, `Failed: +\d+$`, `ERROR: No return received`,
		`\[ERROR *\] *($|Encountered StreamClosedException|retcode: )`,
		// Ansible
		`\S+ +: ok=\d+ .* failed=`,
		// make, Go, Python and the shell
		`make(\[\d+\])?: \*\*\* \[`, `exit status \d+$`, `FAIL\b(\t|$)`, `FAILED \(`, `Traceback \(most recent`, `collect2: error`,
		`\S*CalledProcessError: `, `(?i:(error: |fatal: )?([\w-]+ ){0,3}(failed|aborted|aborting|giving up|exiting)[.!]*$)`,
	}, "|") + `)`)
)

func classOf(line string) class {
	line = withoutStamp(line[:min(len(line), widestLine)])
	lower := strings.ToLower(line)

	// Most lines have none of the words, and the expressions are slow.
	isStated := hasAny(lower, reasons)
	isTrouble := hasAny(lower, troubles)
	mayBeMarked := hasAny(lower, []string{"e: ", "crit", "emerg", "alert", "dpkg", "exit ", "exiting", "giving up"})

	if first, _, _ := strings.Cut(line, " "); strings.Count(first, ":") > 1 && sourcePlace.MatchString(line) {
		isStated = true
	}

	switch {
	case !isStated && !isTrouble && !mayBeMarked:
		return ordinary
	case summaries.MatchString(line):
		return summary
	case isHarmless(line):
		return ordinary
	case mark.MatchString(line):
		return marked
	case isStated:
		return stated
	case isTrouble:
		return trouble
	default:
		return ordinary
	}
}

// isHarmless goes by what comes first, since an error may quote a warning.
func isHarmless(line string) bool {
	excuse := harmless.FindStringIndex(line)
	if excuse == nil {
		return false
	}

	blame := mark.FindStringIndex(line)

	return blame == nil || excuse[0] <= blame[0]
}

func hasAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

func withoutStamp(line string) string {
	line = strings.TrimSpace(line)

	return line[len(stamp.FindString(line)):]
}
