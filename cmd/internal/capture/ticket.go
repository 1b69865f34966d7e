package capture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/cmd/internal/inventory"
	"github.com/seatrial/seatrial/cmd/internal/walk"
	"github.com/seatrial/seatrial/internal/smallfile"
	"github.com/seatrial/seatrial/scenarios"
)

const (
	// sniffed is how much of a file in a folder or an archive is searched for signs of its kind.
	sniffed = 16 << 10
	// largestHostFile is for a file of one host, and largestFile for one of a site.
	largestHostFile = 16 << 20
	// largestVariables is for all files of group_vars and host_vars together.
	largestVariables = 64 << 20
)

// Ticket is the files that a customer has sent.
type Ticket struct {
	// Paths are files, folders and archives.
	Paths []string
	// Host names the host of the files that do not.
	Host string
	// IgnoreLinks and Largest are as in [walk.Walker].
	IgnoreLinks bool
	Largest     int64
}

// Findings is what a ticket holds.
type Findings struct {
	// Exact are the sources that list a host's links, and Rough those that know only an address. Each has the best first.
	Exact, Rough []Source
	// Account says, in lines for the user, what became of each file.
	Account []string
	// Used holds the absolute paths of the files that were read, with slashes.
	Used []string
}

// sentFile is a file that was opened.
type sentFile struct {
	walk.Name
	place
	source Source
	// problem says why it was of no use.
	problem error
	// text is kept only for an inventory.
	text string
}

// reading is one pass over a ticket.
type reading struct {
	Ticket
	files []*sentFile
	// bundles holds the tool of each report, and passed counts the files that were not opened. Both are by folder.
	bundles map[walk.Name]string
	passed  map[walk.Name]int
	// variables holds the files of group_vars and host_vars, by the folder that those are in.
	variables     map[string]map[string]string
	variablesSize int
}

// Read reads each file once. It contacts nothing and writes nothing.
func (t Ticket) Read(ctx context.Context) (Findings, error) {
	r := &reading{Ticket: t, bundles: map[walk.Name]string{}, passed: map[walk.Name]int{}, variables: map[string]map[string]string{}}
	walker := &walk.Walker{Wants: r.wants, Visit: r.visit, IgnoreLinks: t.IgnoreLinks, Largest: t.Largest}

	for _, given := range t.Paths {
		if err := walker.Walk(ctx, given); err != nil {
			return Findings{}, err
		}
	}

	if err := r.readInventories(ctx, walker); err != nil {
		return Findings{}, err
	}

	r.setStraysAside()
	r.nameHosts()

	sources := r.sources()
	found := Findings{Exact: sources[:tierNodes], Rough: sources[tierNodes:], Account: r.account()}

	for _, file := range r.usable() {
		found.Used = append(found.Used, file.Path())
	}

	return found, nil
}

func (r *reading) wants(name walk.Name) bool {
	before, tree, inTree := firstTree(name.Inside)
	folder := walk.Name{Start: name.Start, Given: name.Given, Inside: before}

	if tool := bundleOf(tree); tool != "" {
		r.bundles[folder] = tool
	}

	// must-gather puts a copy of each node's /sys there, which has links that lead anywhere.
	if strings.HasSuffix(name.Inside, "/sysinfo.tgz") {
		folder.Inside = path.Dir(name.Inside)
	} else if !inTree || placeOf(name.Path()).known {
		return true
	}

	r.passed[folder]++

	return false
}

var errUnknown = errors.New("it is of no kind that capture reads")

func (r *reading) visit(opened walk.File) error {
	if folder, name, found := cutVariables(opened.Path()); found {
		return r.keepVariables(opened, folder, name)
	}

	file := &sentFile{Name: opened.Name, place: placeOf(opened.Path())}
	r.files = append(r.files, file)

	head := opened.Head
	if opened.Inside != "" {
		head = head[:min(len(head), sniffed)]
	}

	if strings.HasPrefix(string(head[:min(len(head), 64)]), "# Written by seatrial") {
		file.problem = errors.New("it is a capture; give it with --from")

		return nil
	}

	if file.kind == nil {
		file.kind = kindOf(opened.Path(), head)
	}

	if file.kind == nil {
		file.problem = errUnknown

		return nil
	}

	return file.read(opened)
}

// read returns only the errors of the stream. What is wrong with the file itself becomes its problem.
func (f *sentFile) read(content io.Reader) error {
	limit := largestHostFile
	if f.kind.large {
		limit = largestFile
	}

	data, err := io.ReadAll(io.LimitReader(content, int64(limit)+1))
	if err != nil {
		return err
	}

	if len(data) > limit {
		f.problem = fmt.Errorf("it is larger than %d MiB", limit>>20)

		return nil
	}

	text, err := smallfile.Decode(data)
	if bad, ok := errors.AsType[*smallfile.EncodingError](err); ok {
		err = fmt.Errorf("%s:%d: %w", f, bad.Line, err)
	}

	switch {
	case err != nil:
		f.problem = err
	case f.kind == inventoryKind:
		f.text = text
	default:
		f.source, f.problem = f.kind.parse(f.String(), cleaned(text))
	}

	return nil
}

var variableFolders = []string{"group_vars", "host_vars"}

// cutVariables splits the path of a file of an inventory's variables at the inventory's folder.
func cutVariables(file string) (folder, name string, found bool) {
	for _, variables := range variableFolders {
		if at := strings.LastIndex(file, "/"+variables+"/"); at >= 0 {
			return file[:at], file[at+1:], true
		}
	}

	return "", "", false
}

func (r *reading) keepVariables(opened walk.File, folder, name string) error {
	data, err := io.ReadAll(io.LimitReader(opened, int64(largestVariables-r.variablesSize)+1))
	if err != nil {
		return err
	}

	r.variablesSize += len(data)
	if r.variablesSize > largestVariables {
		return fmt.Errorf("group_vars and host_vars may hold %d MiB, and this makes more", largestVariables>>20)
	}

	if r.variables[folder] == nil {
		r.variables[folder] = map[string]string{}
	}

	// Ansible, too, passes over what is no text, as an editor's leftovers.
	if text, err := smallfile.Decode(data); err == nil {
		r.variables[folder][name] = text
	}

	return nil
}

func (r *reading) readInventories(ctx context.Context, walker *walk.Walker) error {
	for _, file := range r.usable() {
		if file.kind != inventoryKind {
			continue
		}

		// An inventory that was given by itself still has its variables beside it.
		for _, variables := range variableFolders {
			beside := filepath.Join(filepath.Dir(file.Given), variables)

			if info, err := os.Lstat(beside); file.Inside != "" || err != nil || !info.IsDir() {
				continue
			}

			if err := walker.Walk(ctx, beside); err != nil {
				return err
			}
		}

		hosts, err := inventory.List(file.String(), file.text, r.variables[path.Dir(file.Path())])
		file.source = ofInventory(hosts)
		file.problem = err
	}

	return nil
}

func ofInventory(hosts []inventory.Listed) Source {
	var source Source

	for _, host := range hosts {
		if isLocalhost(host.Name) {
			continue
		}

		m := &machine{Host: scenarios.Host{Name: host.Name, Roles: host.Roles}, listed: true}
		m.remark("an inventory tells no bonds, VLANs, MTUs or routes")

		for _, address := range host.Addresses {
			if found, ok := linkAt(address); ok {
				m.links = append(m.links, found)
			} else if _, err := netip.ParseAddr(address); err != nil {
				m.addAlias(address)
			}
		}

		source.machines = append(source.machines, m)
	}

	return source
}

func (r *reading) usable() []*sentFile {
	return slices.DeleteFunc(slices.Clone(r.files), func(file *sentFile) bool { return file.problem != nil })
}
