package runner_test

import (
	"fmt"
	"maps"
	"slices"
)

// ran is a line of the trace, which the commands write themselves.
type ran struct {
	name, host string
	edits      int
	code       int
	// process counts the resumes before it.
	process int
}

// oracle knows what was drawn and what really ran. It never looks at a journal.
type oracle struct {
	*story
	trace []ran
	// everDead has the hosts that were dead at some time.
	everDead map[string]bool
	// askedAgain has, for each process, the commands that its --from covers.
	askedAgain map[int]map[string]bool
	// afterCrash has the processes that follow a crash, and nothing else that went wrong.
	afterCrash map[int]bool
}

// obligation is a command on a host, with the groups around it.
type obligation struct {
	command *act
	around  []*act
	phase   string
	host    string
	// absent means that a step before it may have powered the host off, or forgotten it.
	absent bool
}

func (o obligation) any(test func(*act) bool) bool {
	return test(o.command) || slices.ContainsFunc(o.around, test)
}

func (o obligation) isCleanup() bool {
	inFinally := slices.ContainsFunc(o.around, func(group *act) bool {
		return slices.ContainsFunc(group.finally, func(inner *act) bool { return slices.Contains(inner.commands(), o.command) })
	})

	return inFinally || o.phase == "finally"
}

// obligations lists what a pass promises. on_failure is no part of that, and neither is what it does to hosts.
func (o *oracle) obligations() (all []obligation) {
	off := map[string]bool{}
	forgotten := map[string]bool{}

	note := func(one *act, around []*act) {
		switch {
		case one.forget:
			forgotten[one.hosts[0]] = true
		case one.power == "off":
			off[one.hosts[0]] = true
		case one.power == "on" && len(around) == 0:
			delete(off, one.hosts[0])
		}
	}

	for _, phase := range []string{"steps", "verify", "finally"} {
		walk(o.phases[phase], nil, func(one *act, around []*act) {
			note(one, around)

			if one.rolling || one.isGroup() && one.tries > 1 { // its later steps come before its earlier ones too
				walk([]*act{one}, []*act{one}, note)
			}

			for _, host := range hostsOf(one, around) {
				absent := off[host] || forgotten[host] || one.inserted && o.deploymentTakes(host)
				all = append(all, obligation{command: one, around: around, phase: phase, host: host, absent: absent})
			}
		})
	}

	return all
}

// deploymentTakes reports whether any step of the phase steps powers a host off, or forgets it.
func (o *oracle) deploymentTakes(host string) (found bool) {
	walk(o.phases["steps"], nil, func(one *act, _ []*act) {
		found = found || (one.forget || one.power == "off") && one.hosts[0] == host
	})

	return found
}

func hostsOf(one *act, around []*act) []string {
	if one.name == "" {
		return nil
	}

	if at := slices.IndexFunc(around, func(group *act) bool { return group.rolling }); at >= 0 {
		return around[at].hosts
	}

	return one.hosts
}

// lastRun returns the index in the trace of the last run of any of some commands, or -1. An empty host is any.
func (o *oracle) lastRun(commands []*act, host string, before int) int {
	for i, run := range slices.Backward(o.trace[:before]) {
		isOne := slices.ContainsFunc(commands, func(command *act) bool { return command.name == run.name })
		if isOne && (host == "" || host == run.host) {
			return i
		}
	}

	return -1
}

func commandsOf(acts []*act) (all []*act) {
	for _, one := range acts {
		all = append(all, one.commands()...)
	}

	return all
}

// outdatedUpTo returns the last moment whose evidence does not count: a check must follow
// the deployment, and a group's steps must follow a finally that came before any of them.
func (o *oracle) outdatedUpTo(owed obligation) int {
	moment := -1

	if owed.phase == "verify" {
		moment = o.lastRun(commandsOf(o.phases["steps"]), "", len(o.trace))
	}

	host := ""

	for _, group := range owed.around {
		if group.rolling {
			host = owed.host
		}

		if body := commandsOf(group.steps); slices.Contains(body, owed.command) {
			lastOfBody := max(o.lastRun(body, host, len(o.trace)), 0)
			moment = max(moment, o.lastRun(commandsOf(group.finally), host, lastOfBody))
		}
	}

	return moment
}

func (o *oracle) isMet(owed obligation) bool {
	last := o.lastRun([]*act{owed.command}, owed.host, len(o.trace))

	return last > o.outdatedUpTo(owed) && o.trace[last].code == 0 && o.trace[last].edits == owed.command.edits
}

// passedInBatchBeforeEdit holds where a host's batch was done, and another followed. An edit does not repeat such a batch.
func (o *oracle) passedInBatchBeforeEdit(owed obligation) bool {
	last := o.lastRun([]*act{owed.command}, owed.host, len(o.trace))
	isRolled := slices.ContainsFunc(owed.around, func(group *act) bool { return group.rolling })

	if !isRolled || last <= o.outdatedUpTo(owed) || o.trace[last].code != 0 {
		return false
	}

	return slices.ContainsFunc(o.trace[last:], func(run ran) bool { return run.name == owed.command.name && run.host != owed.host })
}

// isTolerated needs a skip_fail, and something under it that can have gone wrong.
func (o *oracle) isTolerated(owed obligation) bool {
	return owed.any(func(one *act) bool {
		failed := slices.ContainsFunc(o.trace, func(run ran) bool {
			return run.code != 0 && slices.ContainsFunc(one.commands(), func(command *act) bool { return command.name == run.name })
		})

		return one.skipFail && (failed || len(o.everDead) > 0 || o.hasAbsentHosts())
	})
}

func (o *oracle) hasAbsentHosts() bool {
	return slices.ContainsFunc(o.obligations(), func(owed obligation) bool { return owed.absent })
}

// isLeftOutByWhen lets a guard excuse only work that has been done: a failed or unfinished try must not switch itself off.
func (o *oracle) isLeftOutByWhen(owed obligation) bool {
	isCheck := owed.phase == "verify" && !owed.isCleanup()
	hasRun := o.lastRun([]*act{owed.command}, owed.host, len(o.trace)) >= 0

	return owed.any(func(one *act) bool {
		switch one.when {
		case never:
			return true
		case notOnB:
			return owed.host == "b"
		case broken:
			return !isCheck
		case untouched:
			return hasRun || o.everDead[owed.host] && o.lastRun(one.commands()[:1], owed.host, len(o.trace)) >= 0
		default:
			return false
		}
	})
}

// fault says why an obligation is neither met nor rightly excused, or returns "".
func (o *oracle) fault(owed obligation) string {
	if o.isMet(owed) || o.isTolerated(owed) {
		return ""
	}

	if last := o.lastRun([]*act{owed.command}, owed.host, len(o.trace)); last >= 0 && o.trace[last].code != 0 {
		return "its last run failed"
	}

	maySkipTheDead := owed.command.skipUnreachable || owed.isCleanup()
	if owed.absent || o.everDead[owed.host] && maySkipTheDead || o.isLeftOutByWhen(owed) {
		return ""
	}

	return "it has no run that counts, and no excuse"
}

// judgePass returns what is wrong with a run that has passed.
func (o *oracle) judgePass(caveats []string) (faults []string) {
	checked := map[string]bool{}

	for _, owed := range o.obligations() {
		isAdmitted := slices.Contains(caveats, "edited") && o.passedInBatchBeforeEdit(owed)

		if fault := o.fault(owed); fault != "" && !isAdmitted {
			faults = append(faults, fmt.Sprintf("%s on %s: %s", owed.command.name, owed.host, fault))
		}

		if owed.phase == "verify" && !owed.isCleanup() {
			checked[owed.command.name] = checked[owed.command.name] || o.isMet(owed) || o.isLeftOutByWhen(owed)
		}
	}

	for _, name := range slices.Sorted(maps.Keys(checked)) {
		if !checked[name] && len(caveats) == 0 {
			faults = append(faults, "the check "+name+" ran nowhere, and there is no caveat")
		}
	}

	return faults
}

// judgeRepeats returns the commands of the phase steps that passed and ran again, though nothing asked for that.
func (o *oracle) judgeRepeats() (faults []string) {
	for _, owed := range o.obligations() {
		if owed.phase != "steps" {
			continue
		}

		var passed *ran

		for _, run := range o.trace {
			if run.name != owed.command.name || run.host != owed.host {
				continue
			}

			if passed != nil && !o.mayRepeat(owed, *passed, run) {
				faults = append(faults, fmt.Sprintf("%s passed on %s, and ran there again", run.name, run.host))
			}

			passed = nil
			if run.code == 0 {
				passed = &run
			}
		}
	}

	return faults
}

func (o *oracle) mayRepeat(owed obligation, earlier, later ran) bool {
	retries := slices.ContainsFunc(owed.around, func(group *act) bool { return group.tries > 1 })
	hasFinally := slices.ContainsFunc(owed.around, func(group *act) bool { return group.finally != nil })

	for process := earlier.process + 1; process <= later.process; process++ {
		if o.askedAgain[process][later.name] || hasFinally && !o.afterCrash[process] {
			return true
		}
	}

	return retries || later.edits != earlier.edits
}
