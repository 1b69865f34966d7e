package traffic

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const (
	// largestGrid is the most hosts on a side of a grid. Beyond it, the failed pairs are listed.
	largestGrid    = 100
	mostListedRows = 200

	mostEndsWithRoutes = 6
	// routesLimit is how long a check may run over its time to collect routes.
	routesLimit = 5 * time.Second
)

const routesScript = `PATH=$PATH:/usr/sbin:/sbin
if command -v ip >/dev/null; then ip=ip; else ip='busybox ip'; fi
for what in route address neigh; do
	echo "# ip $what"
	$ip $what 2>&1
done
[ "$($ip route 2>/dev/null)" ] || cat /proc/net/route`

// observe puts a grid for each way in the report, and says if pairs were left out.
func (r *round) observe(env *steps.Env) {
	if r.sampled {
		env.Warn(fmt.Sprintf("with more than %d hosts not every pair is tried, but every host is, in each direction", mostForAllPairs))
	}

	if env.Observe == nil {
		return
	}

	for _, way := range r.ways() {
		env.Observe(r.table(way))
	}
}

func (r *round) table(way string) steps.Table {
	title := "Traffic " + way
	if r.blocked {
		title = "Blocked traffic " + way
	}

	results := r.resultsOf(way)
	pairs := make([]pair, len(results))

	for i, outcome := range results {
		pairs[i] = outcome.pair()
	}

	sources := slices.Sorted(slices.Values(sourcesOf(pairs)))
	targets := slices.Sorted(slices.Values(targetsOf(pairs)))

	if max(len(sources), len(targets)) > largestGrid {
		return r.list(title, results)
	}

	table := steps.Table{Title: title, Columns: append([]string{"From"}, targets...), Grid: true}

	for _, source := range sources {
		cells := make([]string, len(table.Columns))
		cells[0] = source
		table.Rows = append(table.Rows, steps.Row{Cells: cells})
	}

	for _, outcome := range results {
		row := &table.Rows[slices.Index(sources, outcome.from.host)]
		column := 1 + slices.Index(targets, outcome.to.host)
		row.Cells[column] = "ok"

		if !r.isGood(outcome) {
			row.Cells[column] = outcome.word(r.blocked)
			row.Bad = true
		}
	}

	return table
}

func (r *round) list(title string, results []result) steps.Table {
	table := steps.Table{Title: title, Columns: []string{"From", "To", "Result"}}

	for _, outcome := range results {
		if r.isGood(outcome) || len(table.Rows) == mostListedRows {
			table.Omitted++

			continue
		}

		cells := []string{outcome.from.host, outcome.to.host, outcome.describe(r.blocked)}
		table.Rows = append(table.Rows, steps.Row{Cells: cells, Bad: true})
	}

	return table
}

// attachRoutes keeps the routes of the ends that are in most of the failed pairs. For a pod it keeps its host's too.
func (r *round) attachRoutes(ctx context.Context, env *steps.Env) {
	if env.Attach == nil || env.Once {
		return
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), routesLimit)
	defer cancel()

	var collecting sync.WaitGroup

	collect := func(from *end, title string) {
		collecting.Go(func() {
			output := tail.New(256 << 10)

			if _, err := from.run(ctx, routesScript, output, io.Discard); err != nil {
				fmt.Fprintln(output, "could not be read:", err)
			}

			env.Attach(from.host, title, []byte(output.String()))
		})
	}

	collected := map[string]bool{}

	for _, suspect := range r.suspects() {
		if suspect.pod != "" {
			collect(suspect, "routes of "+suspect.pod)
		}

		at := slices.IndexFunc(env.Lab, func(host *underlay.Host) bool { return host.Name == suspect.host })
		if at >= 0 && !collected[suspect.host] {
			collected[suspect.host] = true

			collect(hostEnd(env, env.Lab[at], false), "routes and neighbours")
		}
	}

	collecting.Wait()
}

func (r *round) suspects() []*end {
	var ends []*end

	failures := map[*end]int{}

	for _, outcome := range r.failed() {
		for _, next := range []*end{outcome.from, outcome.to} {
			if failures[next] == 0 {
				ends = append(ends, next)
			}

			failures[next]++
		}
	}

	slices.SortStableFunc(ends, func(a, b *end) int { return cmp.Compare(failures[b], failures[a]) })

	return ends[:min(len(ends), mostEndsWithRoutes)]
}
