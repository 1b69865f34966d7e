// Package access lets programs on the runner's machine reach a lab: ssh, scp, rsync, Ansible, kubectl and Helm.
//
// They speak to a gateway on loopback, which passes everything on over the lab's own connections. So
// they work with every driver and route, the hosts' keys are checked as for any step, and the
// files that they are given hold only keys that the gateway made, and that end with it.
package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// What a way's folder holds.
const (
	// filesFolder has all that is private, and goes with the gateway.
	filesFolder = "files"
	// The process that opened the way holds userLock, and a detached gateway holds gatewayLock.
	userLock    = "user.lock"
	gatewayLock = "gateway.lock"
	// pidsFile lists the scripts that were started with the way.
	pidsFile = "pids"
)

// What filesFolder holds.
const (
	sshConfigFile  = "ssh_config"
	keyFile        = "id_ed25519"
	knownHostsFile = "known_hosts"
	inventoryFile  = "inventory.yaml"
	hostsFile      = "hosts.json"
	kubeconfigFile = "kubeconfig"
	kubeCache      = "kube-cache"
)

const (
	lockRetry = 5 * time.Millisecond
	// closeLimit is ample for a gateway to tidy the hosts that it has used.
	closeLimit = time.Minute
)

// Spec says what a way leads to.
type Spec struct {
	// Dir is the way's own folder: a whole path in the lab's.
	Dir   string
	Hosts []scenarios.Host
	// Off names the hosts that are powered off.
	Off []string
	// Outline is the content of $SEATRIAL_HOSTS.
	Outline json.RawMessage
	// Cluster is nil where the scenario has none.
	Cluster *Cluster
}

func (s Spec) file(name string) string { return filepath.Join(s.Dir, filesFolder, name) }

// Way is a gateway with its files.
type Way struct {
	spec Spec
	user *flock.Flock
	// gateway is nil where it is a process of its own.
	gateway *gateway
}

// Open returns a way whose gateway is part of this process.
func Open(ctx context.Context, lab *underlay.Lab, spec Spec) (*Way, error) {
	return open(ctx, spec, func(way *Way) (err error) {
		way.gateway, err = startGateway(spec, lab, func(context.Context) error { return nil })

		return err
	})
}

// OpenLasting returns a way that outlives this process for as long as a script that began with [Way.Prelude] runs.
// The same Dir then leads to it again. In a program that has not called [ServeIfAsked] it is [Open].
func OpenLasting(ctx context.Context, lab *underlay.Lab, spec Spec) (*Way, error) {
	if !canDetach.Load() {
		return Open(ctx, lab, spec)
	}

	return open(ctx, spec, func(*Way) error { return detach(ctx, lab, spec) })
}

func open(ctx context.Context, spec Spec, start func(*Way) error) (*Way, error) {
	if err := os.MkdirAll(spec.Dir, 0o700); err != nil {
		return nil, err
	}

	way := &Way{spec: spec, user: flock.New(filepath.Join(spec.Dir, userLock))}

	// A gateway from before a crash decides to end only while it holds this lock.
	_, err := way.user.TryLockContext(ctx, lockRetry)
	if err == nil && !isHeld(filepath.Join(spec.Dir, gatewayLock)) {
		err = start(way)
	}

	if err != nil {
		return nil, fmt.Errorf("opening the way to the lab: %w", errors.Join(err, way.Close()))
	}

	return way, nil
}

func isHeld(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()

	free, err := lock.TryLock()

	return err == nil && !free
}

// Variables returns what tells programs of the way.
func (w *Way) Variables() map[string]string {
	return map[string]string{
		"SEATRIAL_SSH_CONFIG": w.spec.file(sshConfigFile),
		"SEATRIAL_INVENTORY":  w.spec.file(inventoryFile),
		"ANSIBLE_INVENTORY":   w.spec.file(inventoryFile),
		"SEATRIAL_HOSTS":      w.spec.file(hostsFile),
		"KUBECONFIG":          w.spec.file(kubeconfigFile),
		// kubectl would leave a folder in ~/.kube for each port that a gateway has had.
		"KUBECACHEDIR": w.spec.file(kubeCache),
	}
}

// Prelude is the shell text with which a script says that it needs the way.
func (w *Way) Prelude() string { return "echo $$ >>" + sh.Quote(filepath.Join(w.spec.Dir, pidsFile)) }

// Close ends the gateway and removes its files. The rest of the folder stays.
func (w *Way) Close() error {
	if w.gateway != nil {
		w.gateway.close()
	}

	errs := []error{os.RemoveAll(filepath.Join(w.spec.Dir, pidsFile)), w.user.Close()}

	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()

	lock := flock.New(filepath.Join(w.spec.Dir, gatewayLock))
	defer lock.Close()

	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		errs = append(errs, fmt.Errorf("waiting for the gateway to end: %w", err))
	}

	return errors.Join(append(errs, os.RemoveAll(w.spec.file("")))...)
}

// Sweep removes the files of the ways in a folder whose gateways were killed.
func Sweep(parent string) {
	entries, _ := os.ReadDir(parent) // there may never have been one

	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		user := flock.New(filepath.Join(dir, userLock), flock.SetFlag(os.O_RDONLY))

		if unused, _ := user.TryLock(); unused && !isHeld(filepath.Join(dir, gatewayLock)) {
			_ = os.RemoveAll(filepath.Join(dir, filesFolder)) // they also go with the lab
		}

		_ = user.Close()
	}
}
