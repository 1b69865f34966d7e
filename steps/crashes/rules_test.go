package crashes

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/fixtures/labs"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

func scriptWords(t *testing.T, variable string) *regexp.Regexp {
	t.Helper()

	return regexp.MustCompile(regexp.MustCompile(variable + `='(.*)'`).FindStringSubmatch(hostScript)[1])
}

func TestMessages(t *testing.T) {
	for _, reader := range []struct {
		words *regexp.Regexp
		read  func(string) crash
		cases map[string]string
	}{
		{scriptWords(t, "kernel_words"), inKernelMessage, map[string]string{
			"Memory cgroup out of memory: Killed process 412 (tail) total-vm:37000kB": "oom tail",
			"Killed process 9 (java), UID 0, total-vm:1kB":                            "oom java",
			"Killed process 9, UID 500, (mysqld) total-vm:1kB":                        "oom mysqld",
			"agent[77]: segfault at 0 ip 0000 sp 0000 error 4":                        "cores agent",
			"traps: agent[77] general protection fault ip:1 sp:2 error:0":             "cores agent",
			"BUG: kernel NULL pointer dereference, address: 0000":                     "oops",
			"Oops: 0002 [#1] SMP":                                          "oops",
			"kernel BUG at mm/slub.c:305!":                                 "oops",
			"general protection fault, probably for non-canonical address": "oops",
			"watchdog: BUG: soft lockup - CPU#0 stuck for 22s!":            "oops",
			"NMI watchdog: Watchdog detected hard LOCKUP on cpu 3":         "oops",
			"vrouter: DEBUG: flow table is ready":                          "",
			"[Firmware Bug]: TSC doesn't count":                            "",
		}},
		{scriptWords(t, "unit_words"), inUnitMessage, map[string]string{
			"web.service: Failed with result 'exit-code'.":                 "units web.service",
			"Unit web.service entered failed state.":                       "units web.service",
			"web.service: Unit entered failed state.":                      "units web.service",
			"web.service: Scheduled restart job, restart counter is at 1.": "units web.service",
			"web.service holdoff time over, scheduling restart.":           "units web.service",
			"web.service: systemd-oomd killed 3 process(es) in this unit.": "oom web.service",
			"Process 7 (agent) of user 0 dumped core.":                     "cores agent",
			"web.service: Deactivated successfully.":                       "",
		}},
	} {
		for message, expected := range reader.cases {
			found := reader.read(message)

			described := found.kind
			if found.kind != "" && found.kind != oops {
				described += " " + found.names[0]
			}

			assert.Equal(t, expected, described, message)
			assert.True(t, expected == "" || reader.words.MatchString(message), "the script drops %q", message)
		}
	}
}

func TestIgnoreMatchesWholeNames(t *testing.T) {
	unit := inUnitMessage("apport.service: Failed with result 'exit-code'.")

	assert.True(t, unit.matches([]string{"apport"}))
	assert.True(t, unit.matches([]string{"other", "app*.service"}))
	assert.False(t, unit.matches([]string{"app", "port"}))
	assert.True(t, inFile("/var/crash/_usr_bin_sleep.0.crash").matches([]string{"sleep"}))
	assert.True(t, inFile("/var/crashes/core.agent.77.cmp001").matches([]string{"agent"}))
	assert.Equal(t, oops, inFile("/var/crash/202601010000/dump.202601010000").kind)
}

func TestOnlyWhatFollowsTheRunsStartCountsWhateverTheHostsClock(t *testing.T) {
	began := time.Unix(1_800_000_000, 0)
	query := timing{began: began, sent: began.Add(100 * time.Second), answered: began.Add(101 * time.Second)}

	for _, skew := range []int64{0, 86400, -3600} {
		start := began.Unix() + skew

		entry := func(unit, boot string, wall, uptime int64) string {
			return fmt.Sprintf(`{"__CURSOR":%[1]q,"__REALTIME_TIMESTAMP":"%[2]d","__MONOTONIC_TIMESTAMP":"%[3]d","_BOOT_ID":%[4]q,`+
				`"MESSAGE":"%[1]s: Failed with result 'signal'."}`, unit, (start+wall)*1e6, uptime*1e6, boot)
		}

		// The run began at an uptime of 400.
		output := strings.Join([]string{
			entry("before", "now", -5, 395),
			entry("after", "now", 5, 405),
			entry("after", "now", 5, 405),
			entry("before-the-clock-was-set-back", "now", 5000, 100),
			entry("before-the-clock-was-set-on", "now", -5000, 450),
			entry("old-boot-before", "old", -5, 9000),
			entry("old-boot-after", "old", 5, 10),
			"[  395.000000] Killed process 1 (early) total-vm:1kB",
			"[  405.000000] Killed process 2 (late) total-vm:1kB",
			fmt.Sprintf("file %d.000000000 /var/crash/core.early", start-2),
			fmt.Sprintf("file %d /var/crash/core with space", start+2),
			fmt.Sprintf("clock %d.500000000 500.50 now\n", start+100),
		}, "\n")

		report := &hostReport{Host: &underlay.Host{Host: scenarios.Host{Name: "a"}}}
		require.NoError(t, report.parse(output, query))

		var found []string
		for _, next := range report.crashes {
			found = append(found, next.names[0])
		}

		assert.Equal(t, []string{"after", "before-the-clock-was-set-on", "old-boot-after", "late", "/var/crash/core with space"}, found, skew)
	}

	for _, cutShort := range []string{"", "read units\n", "read units\nclock 1800000100\n", "clock x y z\n"} {
		assert.Error(t, new(hostReport).parse(cutShort, query), cutShort)
	}
}

func TestContainers(t *testing.T) {
	began := time.Unix(1_800_000_000, 0)
	host := labs.Local(t)

	exit := func(code int32, reason string, after time.Duration) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, FinishedAt: metav1.NewTime(began.Add(after))}}
	}

	for name, c := range map[string]struct {
		status           corev1.ContainerStatus
		policy           corev1.RestartPolicy
		rebooted, isNew  bool
		expectedInReport string
	}{
		"sound":             {},
		"before the run":    {status: corev1.ContainerStatus{RestartCount: 3, LastTerminationState: exit(7, "Error", -time.Second)}},
		"restarted":         {status: corev1.ContainerStatus{RestartCount: 1, LastTerminationState: exit(0, "Completed", 0)}, expectedInReport: "1 restart, exited with 0"},
		"about to restart":  {status: corev1.ContainerStatus{State: exit(7, "Error", time.Second)}, expectedInReport: "exited with 7"},
		"a Job that fails":  {status: corev1.ContainerStatus{State: exit(7, "Error", time.Second)}, policy: corev1.RestartPolicyNever},
		"a Job that ends":   {status: corev1.ContainerStatus{State: exit(0, "Completed", time.Second)}, policy: corev1.RestartPolicyOnFailure},
		"a Job's memory":    {status: corev1.ContainerStatus{State: exit(137, "OOMKilled", 0)}, policy: corev1.RestartPolicyNever, expectedInReport: "OOMKilled"},
		"a planned reboot":  {status: corev1.ContainerStatus{RestartCount: 1, LastTerminationState: exit(255, "Unknown", 0)}, rebooted: true},
		"a host that died":  {status: corev1.ContainerStatus{RestartCount: 1, LastTerminationState: exit(255, "Unknown", 0)}, expectedInReport: "255"},
		"beside the reboot": {status: corev1.ContainerStatus{RestartCount: 1, LastTerminationState: exit(7, "Error", 0)}, rebooted: true, expectedInReport: "7"},
		"a forgotten exit":  {status: corev1.ContainerStatus{RestartCount: 1}, isNew: true, expectedInReport: "no longer on record"},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: c.policy}}
		if c.isNew {
			pod.CreationTimestamp = metav1.NewTime(began)
		}

		report := &hostReport{Host: host, rebooted: c.rebooted, clock: clock{began: began, now: began.Add(time.Minute), uptime: time.Hour}}
		report.addContainer(pod, c.status)

		if c.expectedInReport == "" {
			assert.Empty(t, report.crashes, name)
		} else if assert.Len(t, report.crashes, 1, name) {
			assert.Contains(t, report.crashes[0].text, c.expectedInReport, name)
		}
	}
}
