package traffic

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/internal/wait"
)

//go:embed probe.sh
var probeScript string

//go:embed ping.pl
var perlPing string

const (
	// sizeOfLink asks the sender for the MTU of its own link.
	sizeOfLink = -1

	// lastLine shows that the script ran to its end.
	lastLine = "all probes sent"

	largestOutput = 4 << 20
)

// end is what sends or receives: a host, or a probe pod on it.
type end struct {
	host string
	// pod and port are those of a probe pod.
	pod  string
	port int
	run  func(ctx context.Context, script string, stdout, stderr io.Writer) (exitCode int, err error)
}

// probe is one ping, or with a port one HTTP request.
type probe struct {
	// way is how the target is addressed, as in "on network data" or "by Service".
	way      string
	from, to *end
	address  string
	port     int
	// size is 0 for small packets. A request with any other size asks for a large answer.
	size int
}

func (p probe) pair() pair { return pair{p.from.host, p.to.host} }

// state is what became of a probe. The script prints these words.
type state string

const (
	arrived state = "ok"
	silent  state = "silent"
	// onlySmall means that small packets arrive, and full ones do not.
	onlySmall state = "small"
	// stalled means that a request neither failed nor ended.
	stalled state = "stalled"
	// stranger means that a connection was made, and the probe pod's answer did not come over it.
	stranger   state = "stranger"
	unresolved state = "unresolved"
	broken     state = "broken"
)

var states = []state{arrived, silent, onlySmall, stalled, stranger, unresolved, broken}

// result is a probe that was sent. Its size is the one that the sender used.
type result struct {
	probe
	state  state
	detail string
	// passing is the largest size that was seen to arrive, where that was measured.
	passing int
}

// send runs all probes, with one command for each end that sends. The results are in the order of the probes.
func send(ctx context.Context, probes []probe, replyTimeout time.Duration) []result {
	results := make([]result, len(probes))
	bySender := map[*end][]*result{}

	for i, next := range probes {
		results[i] = result{probe: next}
		bySender[next.from] = append(bySender[next.from], &results[i])
	}

	var sending sync.WaitGroup

	for sender, own := range bySender {
		sending.Go(func() { sender.send(ctx, own, replyTimeout) })
	}

	sending.Wait()

	return results
}

func (e *end) send(ctx context.Context, results []*result, replyTimeout time.Duration) {
	// At worst each probe is sent twice in two sizes, one after the other.
	limit := 30*time.Second + 4*replyTimeout*time.Duration(len(results))

	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	stdout := tail.New(largestOutput)
	stderr := tail.New(1024)

	code, err := e.run(ctx, e.script(results, replyTimeout), stdout, stderr)

	var trouble string

	switch {
	case err != nil && wait.Ended(ctx):
		trouble = "it gave no result in time"
	case err != nil:
		trouble = err.Error()
	case code != 0:
		trouble = cmp.Or(strings.TrimSpace(stderr.String()), fmt.Sprintf("it exited with %d", code))
	case !strings.HasSuffix(stdout.String(), lastLine+"\n"):
		trouble = "its output was cut short"
	}

	for _, result := range results {
		result.state = broken
		result.detail = plain.Line(cmp.Or(trouble, "it gave no result. "+stderr.String()), 300)
	}

	if trouble == "" {
		readResults(stdout.String(), results)
	}
}

func (e *end) script(results []*result, replyTimeout time.Duration) string {
	var pings, fetches strings.Builder

	for id, next := range results {
		address := sh.Quote(next.address)

		switch {
		case next.port == 0 && e.pod == "" && next.to != e:
			fmt.Fprintf(&pings, "start ping_other %d %s %d\n", id, address, next.size)
		case next.port == 0:
			fmt.Fprintf(&pings, "start ping_probe %d %s %d\n", id, address, next.size)
		case next.size == 0:
			fmt.Fprintf(&fetches, "start fetch_probe %d %s %d %s small\n", id, address, next.port, next.to.pod)
		default:
			fmt.Fprintf(&fetches, "start fetch_probe %d %s %d %s large\n", id, address, next.port, next.to.pod)
		}
	}

	var script strings.Builder

	fmt.Fprintf(&script, "seconds=%d\n%s", seconds(replyTimeout), probeScript)

	if e.pod == "" {
		fmt.Fprintf(&script, "hint='set sudo: true' perl_ping=%s\n", sh.Quote(perlPing))
	} else {
		fmt.Fprintf(&script, "hint='allow NET_RAW, or set mtu: false' perl_ping=\ncheck_fetch %d %s\n%s", e.port, e.pod, &fetches)
	}

	if pings.Len() > 0 {
		fmt.Fprintf(&script, "pings() {\n%s}\nsend_pings\n", &pings)
	}

	fmt.Fprintf(&script, "wait\necho %s\n", lastLine)

	return script.String()
}

// seconds rounds up, since ping and nc take whole ones.
func seconds(d time.Duration) int { return int((d + time.Second - 1) / time.Second) }

// readResults leaves alone each result that the output has no sound line for.
func readResults(output string, results []*result) {
	for line := range strings.Lines(output) {
		words := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 5)
		if len(words) != 5 || words[0] != "result" || !slices.Contains(states, state(words[2])) {
			continue
		}

		id, err := strconv.Atoi(words[1])
		if err != nil || id < 0 || id >= len(results) {
			continue
		}

		size, err := strconv.Atoi(words[3])
		if err != nil {
			continue
		}

		results[id].state = state(words[2])
		results[id].size = size
		results[id].detail = plain.Line(words[4], 200)
	}
}
