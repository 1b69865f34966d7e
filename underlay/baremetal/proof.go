package baremetal

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/probe"
)

//go:embed proof.sh
var proofScript string

// oldOSLimit bounds the visit to a system that is about to be wiped, and may well be broken.
const oldOSLimit = 20 * time.Second

var errOldOS = errors.New("expected a newly installed OS, found the old one")

// system is what a visit to a machine's OS has shown.
type system struct {
	// identity changes with the machine id and the host keys.
	identity string
	// mark is that of the last visit, in the login's home.
	mark mark
	// homeOnDisk means that the home is on the system's own disk, and so goes with an install and not with a boot.
	homeOnDisk bool
	// isLive means that it runs from memory or from an image, as an installer does.
	isLive bool
	// instance is cloud-init's.
	instance string
	// ages are those of the files behind the identity, by the system's own clock.
	ages []time.Duration
	// marked means that this visit has left its mark.
	marked bool
}

// mark is what a visit leaves: its token, and the identity that it saw.
type mark struct{ token, identity string }

// install is what is known of one before its result is seen.
type install struct {
	began time.Time
	// token is on the old system's disk, if that could be marked.
	token string
	// instance is in the seed that only this install got, if it has one.
	instance string
}

// beginInstall marks the OS that the machine runs now, so that it is known if it comes back.
func (d *driver) beginInstall(ctx context.Context, site underlay.Site, host scenarios.Host, c controller) install {
	ctx, cancel := context.WithTimeout(ctx, oldOSLimit)
	defer cancel()

	var started install

	// A machine that is off, or takes no login, has the mark of its last visit at best.
	if provesInstall(host) && host.Wait != "none" && isOn(ctx, c) {
		token := rand.Text()

		if old, err := d.visit(ctx, site, host, token); err == nil && old.marked && old.homeOnDisk {
			started.token = token
		}
	}

	started.began = time.Now()

	return started
}

func provesInstall(host scenarios.Host) bool { return host.ProveInstall == nil || *host.ProveInstall }

func isOn(ctx context.Context, c controller) bool {
	on, err := c.Powered(ctx)

	return err == nil && on
}

// proveInstall fails where the old OS is back, and warns where nothing shows that it is not.
func (d *driver) proveInstall(ctx context.Context, site underlay.Site, host scenarios.Host, done install) error {
	if !provesInstall(host) {
		return nil
	}

	doubt, err := d.doubtInstall(ctx, site, host, done)
	if doubt != "" {
		site.Warn(fmt.Sprintf("%s: nothing shows that its OS is new, since %s", host.Name, doubt))
	}

	return err
}

func (d *driver) doubtInstall(ctx context.Context, site underlay.Site, host scenarios.Host, done install) (doubt string, err error) {
	if host.Wait == "none" {
		return "it has `wait: none`", nil
	}

	var found system

	// The new system may be restarting its SSH server.
	visiting, cancel := context.WithTimeout(ctx, tryLimit)
	defer cancel()

	err = wait.Until(visiting, longestPause, func() (err error) {
		found, err = d.visit(visiting, site, host, "")
		return err
	})
	if err != nil {
		return "it could not be asked: " + err.Error(), context.Cause(ctx)
	}

	// Only now, or a second try would find the mark of the first. Without it, a later install has less to go by.
	_, _ = d.visit(visiting, site, host, rand.Text())

	doubt, err = done.judge(found, time.Since(done.began))
	if err != nil {
		return "", fmt.Errorf("%w: it still has the mark of an earlier visit, so the machine passed over its %s boot; "+
			"see its firmware's boot mode and order, and the console", err, host.Provision)
	}

	return doubt, nil
}

// judge returns [errOldOS], or else why the system cannot be shown to be new, or neither.
func (i install) judge(found system, took time.Duration) (doubt string, err error) {
	hasMark := found.mark.token != ""
	hasOwnSeed := i.instance != "" && found.instance == i.instance

	// The clock counts in whole seconds.
	wasMadeMeanwhile := slices.ContainsFunc(found.ages, func(age time.Duration) bool { return age >= 0 && age <= took+time.Second })

	switch {
	// An old cloud-init that reads the new seed makes new host keys, but no image can hold this install's token.
	case hasMark && (found.mark.identity == found.identity || found.mark.token == i.token):
		return "", errOldOS
	case i.token != "" && found.isLive && !hasOwnSeed:
		return "it runs from memory, as an installer or a rescue system does, and the old one may still be on the disk", nil
	case i.token != "":
		return "", nil
	case hasMark && found.homeOnDisk:
		return "it has the files of an OS that was seen before, as an image that was taken from one would", nil
	case hasOwnSeed, wasMadeMeanwhile:
		return "", nil
	default:
		return "the old one could not be seen first, and neither its machine id nor a host key was made during the install", nil
	}
}

// visit leaves no mark where token is empty.
func (d *driver) visit(ctx context.Context, site underlay.Site, host scenarios.Host, token string) (system, error) {
	if err := site.Allowed(); err != nil {
		return system{}, wait.Final(err)
	}

	transport, err := d.ssh.Connect(site, host)
	if err != nil {
		return system{}, err
	}
	defer transport.Close()

	script := "new_token=" + token + "\n" + proofScript

	output, err := probe.Output(ctx, transport, script, "")

	return parseSystem(output), err
}

func parseSystem(output string) system {
	var found system

	for line := range strings.Lines(output) {
		switch fact, value, _ := strings.Cut(strings.TrimSpace(line), " "); fact {
		case "identity":
			found.identity = value
		case "instance":
			found.instance = value
		case "home-on-disk":
			found.homeOnDisk = true
		case "live":
			found.isLive = true
		case "marked":
			found.marked = true
		case "mark":
			if token, identity, whole := strings.Cut(value, " "); whole {
				found.mark = mark{token, identity}
			}
		case "age":
			if seconds, err := strconv.Atoi(value); err == nil {
				found.ages = append(found.ages, time.Duration(seconds)*time.Second)
			}
		}
	}

	return found
}
