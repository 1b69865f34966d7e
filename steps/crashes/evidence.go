package crashes

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	mostWithEvidence = 10
	evidenceLimit    = 30 * time.Second
	largestEvidence  = 512 << 10
)

// kernelScript keeps the lines around each crash, which the end of a busy log may no longer have.
const kernelScript = `PATH=$PATH:/usr/sbin:/sbin
{ journalctl -q -o short-iso --since "@$(($(date +%%s) - %d))" _TRANSPORT=kernel 2>/dev/null | grep . || dmesg; } |
	grep -E -B 100 -A 60 'Oops|BUG[: ]|general protection|Kernel panic|LOCKUP|Killed process|segfault at|traps: '`

// attachEvidence keeps what shows the first crashes. A core file itself may be huge and holds secrets, so it stays.
func (f *findings) attachEvidence(ctx context.Context, env *steps.Env) {
	ctx, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()

	var collecting sync.WaitGroup

	collected := map[[2]string]bool{}

	for _, next := range f.counted[:min(len(f.counted), mostWithEvidence)] {
		if next.container != nil {
			collecting.Go(func() { attachLog(ctx, env, next.host, *next.container) })
		}

		host := f.hosts[slices.IndexFunc(f.hosts, func(host *hostReport) bool { return host.Name == next.host })]
		title, script := evidenceScript(next, host.clock.age()+margin)

		if script == "" || collected[[2]string{next.host, title}] {
			continue
		}

		collected[[2]string{next.host, title}] = true

		collecting.Go(func() {
			output := tail.New(largestEvidence)

			if _, err := env.Query(ctx, host.Host, underlay.Command{Script: script, Shell: "sh", Sudo: f.config.Sudo, Stdout: output}); err != nil {
				fmt.Fprintln(output, "could not be read:", err)
			}

			env.Attach(next.host, title, wholeLines(output.String()))
		})
	}

	collecting.Wait()
}

func evidenceScript(found crash, age time.Duration) (title, script string) {
	seconds := int(age.Seconds())

	switch {
	case found.kind == containers:
		return "", ""
	case found.unit != "":
		return "journal of " + found.unit, fmt.Sprintf(`journalctl -q -o short-iso --since "@$(($(date +%%s) - %d))" -u %s`, seconds, sh.Quote(found.unit))
	case strings.Contains(found.file, "/pstore/"):
		return "record " + path.Base(found.file), "cat " + sh.Quote(found.file)
	case found.file != "":
		return "core file " + path.Base(found.file), fmt.Sprintf("ls -l %[1]s; file %[1]s 2>/dev/null", sh.Quote(found.file))
	case strings.HasSuffix(found.text, " dumped core"):
		return "dumped cores", fmt.Sprintf(`journalctl -q -o short-iso --since "@$(($(date +%%s) - %d))" -t systemd-coredump`, seconds)
	default:
		return "kernel log around the crashes", fmt.Sprintf(kernelScript, seconds)
	}
}

// wholeLines drops the first line of output that was cut, since no mask would know the rest of a secret in it.
func wholeLines(output string) []byte {
	if len(output) >= largestEvidence {
		_, output, _ = strings.Cut(output, "\n")
	}

	return []byte(output)
}

func attachLog(ctx context.Context, env *steps.Env, host string, container containerRef) {
	for _, secret := range container.secrets {
		env.Mask(secret)
	}

	var log []byte

	err := withSession(ctx, env, func(session *kube.Session) error {
		pods := session.API.CoreV1().Pods(container.namespace)

		read := func(previous bool) ([]byte, error) {
			options := &corev1.PodLogOptions{Container: container.name, Previous: previous, TailLines: new(int64(500))}

			return pods.GetLogs(container.pod, options).Do(ctx).Raw()
		}

		var err error

		log, err = read(container.previous)

		// The kubelet may have started it again since the check looked.
		if !container.previous && (err != nil || len(log) == 0) {
			if earlier, failure := read(true); failure == nil {
				log = earlier

				return nil
			}
		}

		if err != nil {
			log = []byte("could not be read: " + err.Error())
		}

		return nil
	})
	if err != nil {
		log = []byte("could not be read: " + err.Error())
	}

	env.Attach(host, fmt.Sprintf("last log of %s in %s", container.name, container.pod), log)
}
