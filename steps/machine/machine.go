// Package machine is the steps that work on hosts from outside.
package machine

import "github.com/seatrial/seatrial/steps"

// Kinds returns reboot, power, link and checkpoint.
func Kinds() []steps.Kind {
	return []steps.Kind{{
		Key: "reboot", New: func() steps.Action { return &reboot{} }, Sentences: rebootSentences,
		Doc: "Reboots the hosts, and goes on the moment that each takes a login with a new boot id. " +
			"A host answers for a while after `reboot`, so nothing else counts as proof. " +
			"With `via`, one command on another host reboots them all; it gets their names in `$SEATRIAL_HOSTS`, separated by spaces. " +
			"A `local` host is never rebooted.",
		Example: `- reboot: true
  hosts: "role:control"
  batch: 1
  timeout: 15m
- reboot: {via: cfg01, command: "salt --async -C 'I@opencontrail:compute' system.reboot"}
  hosts: "role:compute"`,
	}, {
		Key: "power", New: func() steps.Action { return &power{} }, Sentences: powerSentences, Diagnostics: hardware,
		Doc: "Cuts or restores the power of hosts of the `sandbox`, `libvirt` and `baremetal` drivers. " +
			"A host that is off is left out of commands and checks. After `on` and `cycle` the step waits until the hosts take logins.",
		Example: `- {power: "off", hosts: cmp001}
- {power: "on", hosts: cmp001}
- {power: {state: cycle, boot: disk}, hosts: cmp001}`,
	}, {
		Key: "link", New: func() steps.Action { return &link{} }, Sentences: linkSentences,
		Doc: "Cuts or restores a network link of `sandbox` and `libvirt` hosts, as pulling the cable would. " +
			"A host whose first link is down cannot be reached, and is not left out of steps as one that is off is.",
		Example: `- {link: {network: data, state: down}, hosts: cmp001}
- {link: {network: data, state: up}, hosts: cmp001}`,
	}, {
		Key: "checkpoint", New: func() steps.Action { return &checkpoint{} }, Sentences: checkpointSentences,
		Doc: "Pauses all VMs, snapshots them with their memory, and goes on. " +
			"On a lab with any host that is no VM it is skipped with a warning.\n\n" +
			"With `run --reuse`, a kept lab starts from the deepest checkpoint whose inputs are unchanged: the underlay, its images, " +
			"the rendered steps before it and the files that they upload. A file above 256 MiB is compared by size and time. " +
			"Captured values come back; downloads are not repeated. What steps fetch from elsewhere, such as packages, is no input. " +
			"A checkpoint after an upload whose path holds a captured value is never reused, nor one in the midst of a group that has a `when`.",
		Example: `- checkpoint: deployed`,
	}}
}
