package files

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/labs"
	"github.com/seatrial/seatrial/fixtures/sshd"
)

func TestUploadFolder(t *testing.T) {
	onEachKindOfHost(t, func(t *testing.T, b *bench) {
		from := tree{"run": "new", "etc/conf": "new", "etc/deep/er/file": "new", "link": "-> etc/conf", "far": "-> /nowhere", "empty": ""}.plant(t, t.TempDir())
		require.NoError(t, os.Chmod(from+"/run", 0o771))
		require.NoError(t, os.Chmod(from+"/etc/conf", 0o400))
		require.NoError(t, os.Mkdir(from+"/hollow", 0o750))
		to := tree{"run": "old", "etc/conf": "old", "etc/kept": "old"}.plant(t, b.home+"/to")
		require.NoError(t, os.Chmod(to+"/etc", 0o711))

		for range 2 {
			b.do(&upload{LocalPath: from, RemotePath: "to"})
			assert.Equal(t, tree{"run": "new", "etc/conf": "new", "etc/kept": "old", "etc/deep/er/file": "new", "link": "-> etc/conf", "far": "-> /nowhere", "empty": ""}, survey(t, to))
		}
		assert.Equal(t, []fs.FileMode{0o771, 0o400, 0o750, 0o711},
			[]fs.FileMode{modeOf(t, to, "run"), modeOf(t, to, "etc/conf"), modeOf(t, to, "hollow"), modeOf(t, to, "etc")})
	})
}

func TestUploadGlobFileAndContent(t *testing.T) {
	onEachKindOfHost(t, func(t *testing.T, b *bench) {
		from := tree{"a.yml": "a", "b.txt": "b", "sub/c.yml": "c", "linked.yml": "-> b.txt"}.plant(t, t.TempDir())
		b.do(&upload{LocalPath: from, LocalFilename: "*.yml", RemotePath: "to/glob/"})
		b.do(&upload{LocalPath: from, LocalFilename: "sub/*", RemotePath: "to/path"})
		b.do(&upload{LocalPath: from + "/a.yml", RemotePath: "to/new/renamed"})
		b.do(&upload{LocalPath: from + "/a.yml", RemotePath: "to/slash/"})
		b.do(&upload{LocalPath: from + "/b.txt", RemotePath: "to/slash"})
		b.do(&upload{Content: new("text\n"), RemotePath: "to/written", Mode: "4750"})
		b.do(&upload{Content: new(""), RemotePath: "to/blank"})
		assert.Equal(t, tree{
			"glob/a.yml": "a", "glob/sub/c.yml": "c", "glob/linked.yml": "b", "path/sub/c.yml": "c",
			"new/renamed": "a", "slash/a.yml": "a", "slash/b.txt": "b", "written": "text\n", "blank": "",
		}, survey(t, b.home+"/to"))
		assert.Equal(t, fs.ModeSetuid|0o750, modeOf(t, b.home, "to/written"))
		assert.Equal(t, fs.FileMode(0o755), modeOf(t, b.home, "to/glob/sub"))
	})
}

func TestOddNamesGoThereAndBack(t *testing.T) {
	onEachKindOfHost(t, func(t *testing.T, b *bench) {
		const remote = "-a $(touch made) 'b'"
		from, back := oddNames().plant(t, t.TempDir()), t.TempDir()
		for range 2 {
			b.do(&upload{LocalPath: from, RemotePath: remote})
		}
		assert.Equal(t, oddNames(), survey(t, filepath.Join(b.home, remote)))
		b.do(&download{RemotePath: remote, LocalPath: back})
		assert.Equal(t, oddNames(), survey(t, back))

		back = t.TempDir()
		for name := range oddNames() {
			b.do(&upload{LocalPath: filepath.Join(from, name), RemotePath: "each/" + name})
			b.do(&download{RemotePath: "each/" + name, LocalPath: filepath.Join(back, filepath.Dir(name))})
		}
		assert.Equal(t, oddNames(), survey(t, back))
		assert.NoFileExists(t, b.home+"/made")
	})
}

func TestMoreFilesThanOneCommandLineHolds(t *testing.T) {
	files := tree{}
	for i := range 1200 {
		files[fmt.Sprintf("sub/%0200d", i)] = fmt.Sprint(i)
	}
	from := files.plant(t, t.TempDir())
	onEachKindOfHost(t, func(t *testing.T, b *bench) {
		require.NoError(t, os.MkdirAll(b.home+"/to/sub", 0o755))
		back := t.TempDir()
		b.do(&upload{LocalPath: from, RemotePath: "to"})
		b.do(&download{RemotePath: "to", LocalPath: back})
		assert.True(t, assert.ObjectsAreEqual(files, survey(t, back)))
	})
}

func TestUploadFailures(t *testing.T) {
	onEachKindOfHost(t, func(t *testing.T, b *bench) {
		from := tree{"dir/file": "new"}.plant(t, t.TempDir())
		old := tree{"a/dir": "old", "b/dir/file/inner": "old"}
		to := old.plant(t, b.home+"/to")
		require.NoError(t, syscall.Mkfifo(to+"/pipe", 0o600))
		for expected, action := range map[string]*upload{
			"nothing to send: stat":  {LocalPath: from + "/absent", RemotePath: "to"},
			"holds no file":          {LocalPath: t.TempDir(), RemotePath: "to"},
			"matches *.iso":          {LocalPath: from, LocalFilename: "*.iso", RemotePath: "to"},
			"expected a folder at":   {LocalPath: from, RemotePath: "to/a"},
			"b/dir/file, found a fo": {LocalPath: from, RemotePath: "to/b"},
			"to/a, found a folder":   {Content: new("x"), RemotePath: "to/a"},
			"or a device":            {Content: new("x"), RemotePath: "to/pipe"},
			"mkdir":                  {LocalPath: from, RemotePath: "to/a/dir/below"},
			"chown":                  {LocalPath: from, RemotePath: "to", Owner: "nobody-at-all"},
		} {
			assert.ErrorContains(t, b.try(action), expected)
		}
		assert.Equal(t, old, survey(t, to))
	})
}

func TestAFileThatCannotBeReadPlacesNothing(t *testing.T) {
	b, from := onLocal(t, labs.Local(t)), tree{"a": string(make([]byte, 2*bufferSize)), "b": "b"}.plant(t, t.TempDir())
	p, err := (&upload{LocalPath: from}).pack(b.Warn)
	require.NoError(t, err)
	require.NoError(t, os.Remove(from+"/b"))
	err = withArchive(p, func(input io.Reader) error {
		return send(t.Context(), b.Hosts[0], "dest=./to unnamed=false name= owner= mode= id=x\n"+placeScript, input, io.Discard)
	})
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.Empty(t, survey(t, b.home+"/to"))
}

func TestUploadFollowsALinkedFolderOfTheHost(t *testing.T) {
	onEachKindOfHost(t, func(t *testing.T, b *bench) {
		to := tree{"usr/lib/old": "old", "lib": "-> usr/lib"}.plant(t, b.home+"/to")
		b.do(&upload{LocalPath: tree{"lib/new": "new"}.plant(t, t.TempDir()), RemotePath: "to"})
		assert.Equal(t, tree{"usr/lib/old": "old", "usr/lib/new": "new", "lib": "-> usr/lib"}, survey(t, to))
	})
}

func TestTCPQASendsAFolderAsCpDoes(t *testing.T) {
	b, from := onLocal(t, labs.Local(t)), tree{"model/file": "x"}.plant(t, t.TempDir())
	b.do(&upload{LocalPath: from + "/model", RemotePath: "to", lenient: true})
	b.do(&upload{LocalPath: from + "/model/", RemotePath: "to", lenient: true})
	require.Equal(t, tree{"file": "x"}, survey(t, b.home+"/to"))
	b.do(&upload{LocalPath: from + "/model", RemotePath: "to", lenient: true})
	assert.Equal(t, tree{"file": "x", "model/file": "x"}, survey(t, b.home+"/to"))
}

func TestSudo(t *testing.T) {
	s := sshd.New(t, sshd.Options{Users: []sshd.User{
		{Name: "free", Sudo: sshd.SudoFree}, {Name: "asked", Sudo: sshd.SudoWithPassword, Shell: "/bin/dash"}, {Name: "tty", Sudo: sshd.SudoWithTTY},
	}})
	files := tree{"dir/secret": "\x00\xff\r\n"}
	from := files.plant(t, t.TempDir())
	for _, user := range []string{"free", "asked", "tty"} {
		t.Run(user, func(t *testing.T) {
			b, back, pty := asUser(t, s, user), t.TempDir(), user == "tty"
			require.NoError(t, os.Mkdir(b.home+"/roots", 0o755))
			assert.ErrorContains(t, b.try(&upload{LocalPath: from, RemotePath: "~/roots"}), "permission denied")
			if pty {
				assert.ErrorContains(t, b.try(&upload{LocalPath: from, RemotePath: "~/roots", Sudo: true}), "pty: true")
			}

			b.do(&upload{LocalPath: from, RemotePath: "~/roots", Mode: "600", Sudo: true, PTY: pty})
			assert.Equal(t, files, survey(t, b.home+"/roots"))
			assert.ErrorContains(t, b.try(&download{RemotePath: "~/roots", LocalPath: back}), "Permission denied")
			assert.ErrorContains(t, b.try(&download{RemotePath: "~/absent", LocalPath: back, Sudo: true, PTY: pty}), "No such file")
			b.do(&download{RemotePath: "~/roots", LocalPath: back, Sudo: true, PTY: pty})
			assert.Equal(t, files, survey(t, back))

			b.do(&upload{LocalPath: from, RemotePath: "~/roots", Mode: "600", Owner: user, Sudo: true, PTY: pty})
			b.do(&download{RemotePath: "~/roots/dir/secret", LocalPath: back})
		})
	}
}

func TestUploadAcrossFileSystems(t *testing.T) {
	s := sshd.New(t, sshd.Options{Busybox: true})
	b, back := overSSH(t, s.Host("small"), s.Home), t.TempDir()
	// This host's /dev is a tmpfs of its own.
	b.do(&upload{LocalPath: tree{"dev/extra/file": "x", "etc/motd": "y"}.plant(t, t.TempDir()), RemotePath: "/"})
	b.do(&download{RemotePath: "/dev/extra", LocalPath: back})
	b.do(&download{RemotePath: "/etc/motd", LocalPath: back})
	assert.Equal(t, tree{"file": "x", "motd": "y"}, survey(t, back))
}
