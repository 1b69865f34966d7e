package files

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/need"
	"github.com/seatrial/seatrial/fixtures/sshd"
	"github.com/seatrial/seatrial/underlay"
)

// shell runs a script on the bench's host and returns its output.
func (b *bench) shell(script string) string {
	b.t.Helper()

	var output strings.Builder
	code, err := b.Hosts[0].Run(b.t.Context(), "", underlay.Command{Script: script, Stdout: &output})

	require.NoError(b.t, err)
	require.Zero(b.t, code, output.String())

	return output.String()
}

func TestAReplacedFileKeepsItsOwnerAndItsPrivacy(t *testing.T) {
	need.Root(t)

	onEachKindOfHost(t, func(t *testing.T, b *bench) {
		from := tree{"sub/private": "new", "sub/run": "new", "sub/fresh": "new", "link": "new"}.plant(t, t.TempDir())
		require.NoError(t, os.Chmod(from+"/sub/run", 0o755))

		b.shell(`mkdir -p to/sub && cd to && touch text given sub/private sub/run && ln -s text link &&
			chown 7:8 text given sub/* && chmod 600 given sub/private && chmod 640 sub/run && chmod 660 text`)

		b.do(&upload{LocalPath: from, RemotePath: "to"})
		b.do(&upload{Content: new("new"), RemotePath: "to/text"})
		b.do(&upload{Content: new("new"), RemotePath: "to/given", Mode: "4755", Owner: "9:9"})

		const expected = "sub/private 600 7:8\nsub/run 751 7:8\nsub/fresh 644 0:0\ntext 660 7:8\nlink 640 7:8\ngiven 4755 9:9\n"
		assert.Equal(t, expected, b.shell("cd to && stat -c '%n %a %u:%g' sub/private sub/run sub/fresh text link given"))

		require.Len(t, b.warnings, 1)
		assert.Contains(t, b.warnings[0], "to/link was a link")
	})
}

func TestUploadsToAwkwardPlaces(t *testing.T) {
	s := sshd.New(t, sshd.Options{Users: []sshd.User{{Name: "free", Sudo: sshd.SudoFree}}})
	root := asUser(t, s, "root")

	expectWritten := func(t *testing.T, action *upload, warning string) {
		b := asUser(t, s, "free")
		action.Content = new("new")

		b.do(action)

		assert.Equal(t, "new", root.shell("cat "+action.RemotePath))
		require.Len(t, b.warnings, 1)
		assert.Contains(t, b.warnings[0], action.RemotePath+warning)
	}

	t.Run("a mount point", func(t *testing.T) {
		root.shell("touch /run/source /run/mounted && mount --bind /run/source /run/mounted")
		expectWritten(t, &upload{RemotePath: "/run/mounted", Sudo: true}, " cannot be replaced")
	})

	t.Run("the login's file in root's folder", func(t *testing.T) {
		root.shell("touch /run/own && chown free /run/own")
		expectWritten(t, &upload{RemotePath: "/run/own"}, " cannot be replaced")
	})

	t.Run("root's file in the login's folder", func(t *testing.T) {
		root.shell("mkdir /run/dir && touch /run/dir/roots && chown free /run/dir")
		expectWritten(t, &upload{RemotePath: "/run/dir/roots"}, " belonged to 0:0")
	})
}

func TestTransfersWithASmallVarTmpThatSudoDoesNotShare(t *testing.T) {
	s := sshd.New(t, sshd.Options{Users: []sshd.User{{Name: "free", Sudo: sshd.SudoFree}}})
	root := asUser(t, s, "root")

	mount, err := root.Hosts[0].Open(t.Context(), "mount -t tmpfs -o size=1m,mode=1777 small /var/tmp")
	require.NoError(t, err)
	defer mount.Close()

	_, err = mount.Wait()
	require.NoError(t, err)

	// This sudo gives root a /var/tmp of its own, as pam_namespace does.
	root.shell(`mkdir -m 755 /run/wrap && cat >/run/wrap/sudo <<'END' && chmod 755 /run/wrap/sudo
#!/bin/sh
while [ "$1" != -- ]; do shift; done; shift
exec /usr/bin/env PATH="${PATH#*:}" sudo -n unshare -m sh -c 'mount -t tmpfs own /var/tmp && exec "$@"' sh "$@"
END
echo 'PATH=/run/wrap:$PATH' >~free/.bashrc`)

	b := asUser(t, s, "free")
	back := t.TempDir()

	b.do(&upload{LocalPath: large.plant(t, t.TempDir()), RemotePath: "/run/large", Sudo: true})
	b.do(&download{RemotePath: "/run/large", LocalPath: back, Sudo: true})

	assert.True(t, assert.ObjectsAreEqual(large, survey(t, back)))
	assert.NotContains(t, root.shell("ls /var/tmp"), "transfer")
}
