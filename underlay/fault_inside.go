package underlay

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/internal/fault"
)

const renewEvery = 5 * time.Second

// breakInside has the host make a fault itself, as root. It expires there unless it is renewed.
func (h *Host) breakInside(ctx context.Context, id string, wanted Fault) error {
	variables, err := h.faultVariables(ctx, wanted)
	if err != nil {
		return err
	}

	release, err := fault.DescribeRunner(variables)
	if err != nil {
		return err
	}
	defer release()

	variables["id"] = id

	_, err = h.runFaultScript(ctx, fault.Make, variables)

	return err
}

func (h *Host) healInside(ctx context.Context, id string) error {
	code, err := h.runFaultScript(ctx, fault.Heal, map[string]string{"id": id})
	if code == fault.ExitGone {
		return h.faultLapsed()
	}

	return err
}

func (h *Host) faultLapsed() error {
	return fmt.Errorf("%w: %s has rebooted, or heard nothing from the run for %d seconds", ErrFaultLapsed, h.Name, fault.LeaseSeconds)
}

// renew keeps a fault from expiring until stop is called, which reports whether it is known to have lapsed.
func (h *Host) renew(id string) (stop func() bool) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	boot := h.lastBootID()
	isGone := false

	go func() {
		defer close(done)

		for !isGone && wait.Sleep(ctx, renewEvery) == nil {
			limited, cancel := context.WithTimeout(ctx, 2*renewEvery)
			code, _ := h.runFaultScript(limited, fault.Renew, map[string]string{"id": id}) // the next may get through
			isGone = code == fault.ExitGone

			cancel()
		}
	}()

	return func() bool {
		cancel()
		<-done

		return isGone || h.lastBootID() != boot
	}
}

func (h *Host) runFaultScript(ctx context.Context, script string, variables map[string]string) (int, error) {
	said := tail.New(2 << 10)

	code, err := h.Run(ctx, "", Command{Script: fault.Script(script, variables), Shell: "sh", Sudo: true, Stdout: said})
	if err != nil || code == 0 {
		return code, err
	}

	return code, errors.New(plain.Line(plain.LastLines(said.String(), 3), 500))
}

// faultVariables returns what the script that makes a fault needs to know.
func (h *Host) faultVariables(ctx context.Context, wanted Fault) (map[string]string, error) {
	switch {
	case wanted.Kill != "":
		return map[string]string{"kind": "kill", "name": wanted.Kill}, nil
	case wanted.Pause != "":
		return map[string]string{"kind": "pause", "name": wanted.Pause}, nil
	}

	var connection strings.Builder

	// sudo would drop this variable.
	if _, err := h.Run(ctx, "", Command{Script: `echo "$SSH_CONNECTION"`, Stdout: &connection}); err != nil {
		return nil, err
	}

	var subnet netip.Prefix

	for _, network := range h.lab.State().Networks {
		if network.Name == wanted.Network {
			subnet = network.CIDR
		}
	}

	if wanted.Network != "" && !subnet.IsValid() {
		return nil, fmt.Errorf("the underlay has no network %s", wanted.Network)
	}

	variables := map[string]string{
		"connection": strings.TrimSpace(connection.String()),
		"network":    wanted.Network,
		"places":     strings.Join(placesOf(h.Host, wanted.Network, subnet), " "),
	}

	switch {
	case wanted.Loss > 0:
		variables["kind"] = "loss"
		variables["share"] = strconv.FormatFloat(wanted.Loss, 'f', -1, 64)
	case wanted.Delay > 0:
		variables["kind"] = "delay"
		variables["microseconds"] = strconv.FormatInt(wanted.Delay.Microseconds(), 10)
	case wanted.MTU > 0:
		variables["kind"] = "mtu"
		variables["mtu"] = strconv.Itoa(wanted.MTU)
	default:
		peers, err := peerAddresses(wanted, subnet)
		if err != nil {
			return nil, err
		}

		variables["kind"] = "partition"
		variables["peers"] = strings.Join(peers, " ")
	}

	return variables, nil
}

// placesOf returns the addresses, or else the subnet, by which a host finds its links on a network.
// Where no network is named, the script adds the link that the login came in by.
func placesOf(host scenarios.Host, network string, subnet netip.Prefix) []string {
	places := addressesOn(host, network)
	if places == nil && subnet.IsValid() {
		return []string{subnet.String()}
	}

	return places
}

func addressesOn(host scenarios.Host, network string) []string {
	var addresses []string

	for _, link := range host.Interfaces {
		if link.Address.IsValid() && (network == "" || link.Network == network) {
			addresses = append(addresses, link.Address.String())
		}
	}

	return addresses
}

func peerAddresses(wanted Fault, subnet netip.Prefix) ([]string, error) {
	var all []string

	for _, peer := range wanted.Partition {
		addresses := addressesOn(peer, wanted.Network)

		if login, err := netip.ParseAddr(peer.Address); err == nil && login.Is4() && (wanted.Network == "" || subnet.Contains(login)) {
			addresses = append(addresses, login.String())
		}

		if addresses == nil {
			return nil, fmt.Errorf("expected the underlay to give %s an IPv4 address to be cut off from, found none", peer.Name)
		}

		all = append(all, addresses...)
	}

	slices.Sort(all)

	return slices.Compact(all), nil
}
