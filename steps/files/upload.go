package files

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/hostpipe"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

//go:embed place.sh
var placeScript string

var uploadKind = steps.Kind{
	Key: "upload",
	Doc: `Sends files to each host.

| Given | What arrives |
|---|---|
| ` + "`local_path` is a folder" + ` | all that it holds, in the folder ` + "`remote_path`" + `; links stay links |
| and ` + "`local_filename`" + ` | the files of that name at any depth, each in the same subfolder as here |
| ` + "`local_path` is a file" + ` | the file, as ` + "`remote_path`" + `, or in it if that is a folder or ends in a slash |
| ` + "`content`" + ` | that text, as the file ` + "`remote_path`" + ` |

Nothing to send is a failure. Missing folders are made, and files keep their modes.
No file is replaced until all have arrived, and then each is replaced whole, by a
rename. After a dropped link the upload starts over without spending a try.

A file that is replaced keeps its owner, and stays closed to a group or to others who
could not read it. With ` + "`content`" + ` it keeps its whole mode. ` + "`owner` and `mode`" + ` override that.
A file that cannot be renamed over, such as a mount point or one in a folder that is
closed to the login, is written in place. A warning names such a file, one whose owner
could not be kept, and a link that a file has replaced.

The host needs ` + "`tar`, `find` and `stat`, and with `sudo` also `mktemp` and `mkfifo`" + `; busybox
has them all. Only the destination's disk needs room. In a tcp-qa step file, a ` + "`local_path`" + ` with no final slash
goes under its own name if ` + "`remote_path`" + ` is already a folder.`,
	Example: `- upload: {local_path: manifests, remote_path: /etc/kubernetes/manifests, sudo: true}
  hosts: "role:control"
- upload: {local_path: images, local_filename: "*.qcow2", remote_path: /var/tmp/images}
  hosts: all
- upload:
    content: |
      net.ipv4.ip_forward = 1
    remote_path: /etc/sysctl.d/90-forward.conf
    mode: "0644"
    sudo: true
  hosts: all`,
	New:       func() steps.Action { return &upload{} },
	Sentences: uploadSentences,
}

type upload struct {
	LocalPath     string  `yaml:"local_path" as:"path" doc:"A file or a folder of this machine."`
	LocalFilename string  `yaml:"local_filename" doc:"A glob for the names of files in local_path, at any depth. With a slash it matches the path from there."`
	Content       *string `yaml:"content" as:"value" doc:"The file's text, in place of local_path."`
	RemotePath    string  `yaml:"remote_path" required:"true" doc:"Where the files go. A relative path starts at the home folder."`
	Mode          string  `yaml:"mode" doc:"The mode of every file, in octal. Default: its own; for content, that of the file it replaces, or 0644."`
	Owner         string  `yaml:"owner" doc:"The owner of what is made, as user or user:group. Default: that of the file it replaces, or else the login, or root with sudo."`
	Sudo          bool    `yaml:"sudo" doc:"Write as root."`
	PTY           bool    `yaml:"pty" doc:"Give sudo a terminal, where it demands one."`

	// lenient follows tcp-qa, which sends a folder as cp -r does.
	lenient bool
}

func (*upload) Scope() steps.Scope { return steps.EachHost }

func (u *upload) Review(r steps.Review) {
	u.lenient = r.Lenient()
	switch {
	case u.Content != nil && u.LocalPath+u.LocalFilename != "":
		r.Errorf("upload.content", "give content or local_path, not both")
	case u.Content != nil && strings.HasSuffix(u.RemotePath, "/"):
		r.Errorf("upload.remote_path", "content needs a file's name, found the folder %s", u.RemotePath)
	case u.Content == nil && u.LocalPath == "":
		r.Errorf("upload", "there is nothing to send: give local_path or content")
	case u.Content == nil && !captured.In(u.LocalPath+u.LocalFilename):
		u.reviewFiles(r)
	}
	reviewGlob(r, "upload.local_filename", u.LocalFilename)
	reviewRemote(r, "upload.remote_path", u.RemotePath)
	if _, err := u.mode(); err != nil && !captured.In(u.Mode) {
		r.Errorf("upload.mode", "%v", err)
	}
}

func (u *upload) reviewFiles(r steps.Review) {
	if u.LocalFilename != "" {
		r.NeedFile("upload.local_filename", u.LocalPath, u.LocalFilename)
		return
	}
	dir, name := filepath.Split(filepath.Clean(u.LocalPath))
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
	r.NeedFile("upload.local_path", cmp.Or(dir, "."), cmp.Or(literal, "*"))
}

// mode returns tar's mode bits, or -1 where files keep their own.
func (u *upload) mode() (int64, error) {
	if u.Mode == "" {
		return -1, nil
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(u.Mode, "0o"), 8, 12)
	if err != nil {
		return 0, fmt.Errorf("expected an octal mode such as 0644, found %q", u.Mode)
	}
	return int64(bits), nil
}

func (u *upload) Summary() string {
	if u.Content != nil {
		return "Write " + u.RemotePath
	}
	return "Upload " + cmp.Or(u.LocalFilename, filepath.Base(u.LocalPath)) + " to " + u.RemotePath
}

func (u *upload) Run(ctx context.Context, env *steps.Env) error {
	if u.RemotePath == "" {
		return errors.New("remote_path is empty")
	}

	files, err := u.pack(env.Warn)
	if err != nil {
		return err
	}

	dest, err := u.destination(ctx, env, files)
	if err != nil {
		return err
	}

	script := u.script(env.Hosts[0], dest, files)

	err = persist(ctx, env, func() error {
		return withArchive(files, func(input io.Reader) error { return u.place(ctx, env, script, input) })
	})

	err = outOfTime(ctx, err, "sending "+files.tally.String())
	if err != nil {
		return fmt.Errorf("upload to %s:%s: %w", env.Hosts[0].Name, dest, err)
	}

	fmt.Fprintf(env.Log, "sent %s to %s\n", files.tally, u.RemotePath)

	return nil
}

// script returns place.sh with its variables.
func (u *upload) script(host *underlay.Host, dest string, files *archive) string {
	mode := ""
	if files.mode >= 0 {
		mode = strconv.FormatInt(files.mode, 8)
	}

	return fmt.Sprintf("dest=%s name=%s unnamed=%t owner=%s mode=%s id=%s\n%s",
		remoteWord(dest, needsSudo(u.Sudo, host)), sh.Quote(files.loneName), u.Content != nil, sh.Quote(u.Owner), mode, rand.Text()[:12], placeScript)
}

// place makes one try at running the script on the archive, and passes its warnings on.
func (u *upload) place(ctx context.Context, env *steps.Env, script string, input io.Reader) (err error) {
	host := env.Hosts[0]
	said := tail.New(longestReport)

	if needsSudo(u.Sudo, host) {
		err = hostpipe.Feed(ctx, host.Open, input, func(ctx context.Context, redirect string) error {
			_, err := asRoot(ctx, env, redirect+script, u.PTY, said)
			return err
		})
	} else {
		err = send(ctx, host, script, input, said)
	}

	for line := range strings.Lines(said.String()) {
		if warning, ok := strings.CutPrefix(line, "warning: "); ok {
			env.Warn(fmt.Sprintf("on %s, %s", host.Name, strings.TrimSpace(warning)))
		}
	}

	return markDropped(err)
}

// destination returns the path that the script gets as $dest.
func (u *upload) destination(ctx context.Context, env *steps.Env, p *archive) (string, error) {
	named := p.loneName == "" && u.LocalFilename == "" && !strings.HasSuffix(u.LocalPath, "/")
	if !u.lenient || !named {
		return u.RemotePath, nil
	}
	// The answer is remembered, since a first try makes the folder.
	return env.Remember("destination", func() (string, error) {
		test := "test -d " + remoteWord(u.RemotePath, u.Sudo)
		code, err := env.Query(ctx, env.Hosts[0], underlay.Command{Script: test, Sudo: u.Sudo, PTY: u.PTY})
		if err != nil || code != 0 {
			return u.RemotePath, err
		}
		return path.Join(u.RemotePath, filepath.Base(u.LocalPath)), nil
	})
}
