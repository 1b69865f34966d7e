package files

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/internal/hostpipe"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

//go:embed fetch.sh
var fetchScript string

// partlySearched is fetch.sh's exit code for folders that it could not search.
const partlySearched = 3

var downloadKind = steps.Kind{
	Key: "download",
	Doc: `Fetches files from each host into a folder of this machine.

` + "`remote_path`" + ` is a file, or a folder whose files are fetched with their subfolders;
` + "`remote_filename`" + ` picks among them by name, at any depth. A link to a file arrives
as a copy. Nothing to fetch is a failure, and so is a file that cannot be read.

Where the step has several hosts, each host's files go in ` + "`local_path/HOST/`" + `. In a tcp-qa step
file they all go straight in ` + "`local_path`" + `. A rehearsal puts them in the run's folder, with secrets masked.

Files keep their modes, and each appears under its name only when it is whole.
Nothing is written outside ` + "`local_path`" + `. After a dropped link the download starts
over without spending a try. The host needs ` + "`tar` and `find`, and with `sudo`\nalso `mktemp` and `mkfifo`" + `; busybox has them all.`,
	Example: `- download: {remote_path: /var/log/contrail, remote_filename: "*.log", local_path: logs, sudo: true}
  hosts: all
- download: {remote_path: /etc/kubernetes/admin.conf, local_path: ., per_host: false, sudo: true}
  hosts: "role:control"
  pick: first`,
	New:       func() steps.Action { return &download{written: &sync.Map{}} },
	Sentences: downloadSentences,
}

type download struct {
	RemotePath     string `yaml:"remote_path" required:"true" doc:"A file or a folder of the host. A relative path starts at the home folder."`
	RemoteFilename string `yaml:"remote_filename" doc:"A glob for the names of files in remote_path, at any depth. With a slash it matches the path from there."`
	LocalPath      string `yaml:"local_path" required:"true" as:"path" doc:"The folder that the files go in. It is made if need be."`
	PerHost        *bool  `yaml:"per_host" doc:"Whether each host has a subfolder. Without, a file that two hosts have fails the step."`
	Flatten        *bool  `yaml:"flatten" doc:"Leave out the subfolders, except where a name would repeat. Default: only in tcp-qa step files."`
	Sudo           bool   `yaml:"sudo" doc:"Read as root."`
	PTY            bool   `yaml:"pty" doc:"Give sudo a terminal, where it demands one."`

	lenient bool
	// written maps each local file to the host that it is from.
	written *sync.Map
}

func (*download) Scope() steps.Scope { return steps.EachHost }

func (d *download) Review(r steps.Review) {
	d.lenient = r.Lenient()
	reviewRemote(r, "download.remote_path", d.RemotePath)
	reviewRemote(r, "download.remote_filename", d.RemoteFilename)
	reviewGlob(r, "download.remote_filename", d.RemoteFilename)
}

func (d *download) Summary() string { return "Download " + path.Join(d.RemotePath, d.RemoteFilename) }

func (d *download) Run(ctx context.Context, env *steps.Env) error {
	if d.RemotePath == "" || d.LocalPath == "" {
		return errors.New("remote_path or local_path is empty")
	}

	host := env.Hosts[0]

	fetch := d.fetch
	if needsSudo(d.Sudo, host) {
		fetch = d.fetchAsRoot
	}

	var box *inbox

	err := persist(ctx, env, func() error {
		box = d.newInbox(env)
		defer box.close()

		return fetch(ctx, env, box)
	})
	if err == nil && box.tally.files == 0 {
		err = errors.New("there is nothing to fetch: no file matches " + cmp.Or(d.RemoteFilename, "*"))
	}

	err = outOfTime(ctx, err, "fetching, after "+box.tally.String())
	if err != nil {
		return fmt.Errorf("download from %s:%s: %w", host.Name, d.RemotePath, err)
	}

	fmt.Fprintf(env.Log, "fetched %s into %s\n", box.tally, filepath.Join(box.dir, box.subfolder))

	return nil
}

func (d *download) fetch(ctx context.Context, env *steps.Env, box *inbox) error {
	process, err := env.Hosts[0].Open(ctx, d.script(false))
	if err != nil {
		return err
	}
	defer process.Close()

	_ = process.CloseWrite()
	code, err := receive(process, box)

	return warnIfPartly(env, code, err)
}

// fetchAsRoot stores what root could read also where it then failed.
func (d *download) fetchAsRoot(ctx context.Context, env *steps.Env, box *inbox) error {
	run := func(ctx context.Context, redirect string) error {
		code, err := asRoot(ctx, env, redirect+d.script(true), d.PTY, tail.New(longestReport))
		return warnIfPartly(env, code, err)
	}

	read := func(process hostpipe.Process) error {
		_, err := receive(process, box)
		return err
	}

	runErr, readErr := hostpipe.Drain(ctx, env.Hosts[0].Open, run, read)

	readErr = markDropped(readErr)
	if isDropped(readErr) && !wait.IsFinal(runErr) {
		return readErr // the script has failed only since its pipe went with the link
	}

	return cmp.Or(runErr, readErr)
}

func (d *download) script(sudo bool) string {
	test, glob := "-name", d.RemoteFilename
	if strings.Contains(glob, "/") {
		test, glob = "-path", "./"+strings.TrimPrefix(glob, "./")
	}
	return fmt.Sprintf("source=%s test=%s glob=%s\n%s", remoteWord(d.RemotePath, sudo), test, sh.Quote(glob), fetchScript)
}

func (d *download) newInbox(env *steps.Env) *inbox {
	or := func(given *bool, otherwise bool) bool { return *cmp.Or(given, &otherwise) }
	box := &inbox{
		dir: d.LocalPath, write: io.Copy, host: env.Hosts[0].Name, loneName: path.Base(d.RemotePath),
		flatten: or(d.Flatten, d.lenient), owners: cmp.Or(d.written, &sync.Map{}),
		stored: map[string]string{}, taken: map[string]bool{},
	}
	if env.Downloads != "" {
		box.dir, box.write = env.Downloads, env.CopyMasked
	}
	if or(d.PerHost, env.Selected > 1 && !d.lenient) {
		box.subfolder = filename.Safe(box.host)
	}
	return box
}

func warnIfPartly(env *steps.Env, code int, err error) error {
	if code != partlySearched {
		return err
	}
	env.Warn(fmt.Sprintf("some folders on %s could not be searched: %v", env.Hosts[0].Name, err))
	return nil
}

// receive stores what a script prints in fetch.sh's form.
func receive(process underlay.Process, box *inbox) (code int, err error) {
	output := &scriptOutput{process: process}
	err = box.read(bufio.NewReaderSize(output, bufferSize))

	if output.ended && output.err != nil {
		return output.code, output.err
	}

	return 0, err
}

// scriptOutput ends in io.EOF only if the script has succeeded, so a cut never passes for a file's end.
type scriptOutput struct {
	process underlay.Process
	ended   bool
	code    int
	err     error
}

func (o *scriptOutput) Read(p []byte) (int, error) {
	n, err := o.process.Read(p)
	if err != nil && !o.ended {
		o.ended = true
		o.code, o.err = finish(o.process)
	}
	if err != nil && o.err != nil {
		err = o.err
	}
	return n, err
}
