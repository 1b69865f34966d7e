package capture

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

const (
	// longestReading counts from the login.
	longestReading = 2 * time.Minute
	largestAnswer  = 16 << 20
)

//go:embed facts.sh
var factsScript string

// Hosts logs in to all hosts at once. networks are those that their underlay names.
func Hosts(ctx context.Context, hosts []*underlay.Host, networks []scenarios.Network) Source {
	answers, errs := make([]string, len(hosts)), make([]error, len(hosts))
	var group sync.WaitGroup
	for i, host := range hosts {
		group.Go(func() { answers[i], errs[i] = ask(ctx, host) })
	}
	group.Wait()
	var source Source
	for _, network := range networks {
		source.networks = append(source.networks, scenarios.Network{Name: network.Name, CIDR: network.CIDR, Router: network.Router})
	}
	for i, host := range hosts {
		if errs[i] != nil {
			source.Silent = append(source.Silent, Silence{host.Name, errs[i]})
			continue
		}
		source.OfSandbox = host.DriverTraits().Isolated
		source.allRouters = host.DriverTraits().Wired

		m := readFacts(answers[i])
		m.Name, m.Roles, m.Labels, m.Taints = host.Name, host.Roles, host.Labels, host.Taints
		m.login, _ = netip.ParseAddr(host.Reachable())
		source.machines = append(source.machines, m)
	}
	return source
}

// ask runs attached, since a detached command would leave a folder on the host.
func ask(ctx context.Context, host *underlay.Host) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	process, err := host.Open(ctx, factsScript)
	if lost, ok := errors.AsType[*underlay.UnreachableError](err); ok {
		return "", lost.Err
	} else if err != nil {
		return "", err
	}
	defer process.Close()
	defer time.AfterFunc(longestReading, func() { cancel(fmt.Errorf("no whole answer in %s", longestReading)) }).Stop()
	answer, err := io.ReadAll(io.LimitReader(process, largestAnswer))
	if !strings.HasSuffix(string(answer), "\n== end\n") {
		return "", cmp.Or(context.Cause(ctx), err, errors.New("its answer broke off"))
	}
	return string(answer), nil
}

// answer holds the lines of each part of what facts.sh printed.
type answer map[string][]string

func (a answer) first(part string) string {
	if len(a[part]) == 0 {
		return ""
	}
	return a[part][0]
}

// files reads grep's lines of NAME/FILE:VALUE.
func (a answer) files(part string) map[string]map[string]string {
	byName := map[string]map[string]string{}
	for _, line := range a[part] {
		name, rest, _ := strings.Cut(line, "/")
		file, value, _ := strings.Cut(rest, ":")
		if file == "uevent" {
			file, value, _ = strings.Cut(value, "=")
		}
		if byName[name] == nil {
			byName[name] = map[string]string{}
		}
		byName[name][file] = value
	}
	return byName
}

func readFacts(text string) *machine {
	a, part := answer{}, ""
	for line := range strings.Lines(text) {
		if name, starts := strings.CutPrefix(line, "== "); starts {
			part = strings.TrimSpace(name)
		} else if line = strings.TrimSpace(line); line != "" {
			a[part] = append(a[part], line)
		}
	}
	m := &machine{aliases: a["names"], origin: "SSH"}
	m.CPUs, _ = strconv.Atoi(a.first("cpus"))
	m.OS, m.Memory = systemOf(a["os"]), memoryOf(a["memory"])
	m.setVersion("kernel", a.first("kernel"))
	if version, ok := strings.CutPrefix(a.first("kubernetes"), "Kubernetes "); ok {
		m.setVersion("kubernetes", version)
	} else if len(a["kubernetes"]) > 0 {
		m.notes = append(m.notes, note("the kubelet did not tell its version"))
	}
	if version := cmp.Or(contrailVersion(a["images"]), a.first("contrail")); version == "unread" {
		m.notes = append(m.notes, note("the version of Contrail could not be read"))
	} else {
		m.setVersion("contrail", version)
	}
	m.setDisks(a.disks())
	m.setStack(a.stack())
	return m
}

func contrailVersion(images []string) string {
	var tags []string
	for _, image := range images {
		if match := contrailImage.FindStringSubmatch(image); match != nil {
			tags = append(tags, match[1])
		}
	}
	slices.Sort(tags)
	return strings.Join(slices.Compact(tags), ", ")
}

func (a answer) disks() []disk {
	devices := a.files("disks")
	under := strings.Split(a.first("root"), "/")

	var disks []disk

	for name, files := range devices {
		sectors, _ := strconv.ParseInt(files["size"], 10, 42)

		disks = append(disks, disk{
			name: name, size: sectors * sectorSize, system: slices.Contains(under, name),
			unusable: files["ro"] == "1" || files["hidden"] == "1", removable: files["removable"] == "1",
		})
	}

	return disks
}

func (a answer) stack() *stack {
	if len(a["links"]) == 0 || len(a["addresses"]) == 0 {
		return nil
	}

	listed := newListing()
	for _, line := range a["routes"] {
		listed.addRouteLine(line)
	}

	return &stack{devices: a.devices(), routes: listed.routes, allLinks: true, allAddresses: true, allRoutes: true}
}
