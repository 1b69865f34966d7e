package sshconfig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const execTimeout = 30 * time.Second

// match judges a Match line. A criterion that we do not know is not guessed:
// the block may apply, and is an error only if it sets something that we use.
func (l *lookup) match(ctx context.Context, match line) verdict {
	result := verdict{applies: true}
	for args := match.args; len(args) > 0; {
		criterion, negated := strings.CutPrefix(args[0], "!")
		criterion, argument, joined := strings.Cut(criterion, "=")
		criterion, args = strings.ToLower(criterion), args[1:]
		if !joined && len(args) > 0 && !slices.Contains([]string{"all", "canonical", "final"}, criterion) {
			argument, args = args[0], args[1:]
		}
		l.wantFinal = l.wantFinal || criterion == "final"
		if !result.applies {
			continue
		}
		if holds, err := l.holds(ctx, criterion, argument); err != nil {
			result.unknown = fmt.Errorf("%s: cannot tell whether this Match applies to %s: %w; give ssh.config a file without it", match.source, l.Host, err)
		} else if holds == negated {
			result.applies = false
		}
	}
	return result
}

func (l *lookup) holds(ctx context.Context, criterion, argument string) (bool, error) {
	patterns := strings.Split(argument, ",")
	lowered := strings.Split(strings.ToLower(argument), ",")
	switch criterion {
	case "all":
		return true, nil
	case "canonical", "final":
		return l.final, nil
	case "host":
		return MatchList(lowered, strings.ToLower(l.hostName())), nil
	case "originalhost":
		return MatchList(lowered, strings.ToLower(l.Host)), nil
	case "user":
		return MatchList(patterns, l.user()), nil
	case "localuser":
		return MatchList(patterns, localUser()), nil
	case "tagged":
		return MatchList(patterns, l.value("tag")), nil
	case "localnetwork":
		return onLocalNetwork(patterns)
	case "exec":
		return l.succeeds(ctx, argument)
	default:
		return false, fmt.Errorf("the criterion %q is not supported", criterion)
	}
}

func (l *lookup) succeeds(ctx context.Context, command string) (bool, error) {
	command, err := l.expandCommand(command)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, execTimeout)
	defer cancel()
	err = exec.CommandContext(ctx, Shell(), "-c", command).Run()
	if ctx.Err() != nil {
		return false, errors.New("its command did not end in time")
	}
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		return false, nil
	}
	return err == nil, err
}

func onLocalNetwork(networks []string) (bool, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return false, err
	}
	for _, text := range networks {
		network, err := netip.ParsePrefix(text)
		if err != nil {
			return false, err
		}
		for _, address := range addresses {
			if own, err := netip.ParsePrefix(address.String()); err == nil && network.Contains(own.Addr()) {
				return true, nil
			}
		}
	}
	return false, nil
}
