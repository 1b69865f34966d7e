package walk

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/need"
)

// entry is a file, or a link if it has a target.
type entry struct {
	name, content, target string
	hard                  bool
}

func tarred(t *testing.T, entries ...entry) string {
	t.Helper()

	var out bytes.Buffer

	archive := tar.NewWriter(&out)

	for _, e := range entries {
		header := &tar.Header{Name: e.name, Size: int64(len(e.content)), Linkname: e.target, Typeflag: tar.TypeReg}
		if e.hard {
			header.Typeflag = tar.TypeLink
		} else if e.target != "" {
			header.Typeflag = tar.TypeSymlink
		}

		require.NoError(t, archive.WriteHeader(header))

		_, err := io.WriteString(archive, e.content)
		require.NoError(t, err)
	}

	require.NoError(t, archive.Close())

	return out.String()
}

func zipped(t *testing.T, entries ...entry) string {
	t.Helper()

	var out bytes.Buffer

	archive := zip.NewWriter(&out)

	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate}
		if e.target != "" {
			header.SetMode(fs.ModeSymlink)
		}

		file, err := archive.CreateHeader(header)
		require.NoError(t, err)

		_, err = io.WriteString(file, e.content+e.target)
		require.NoError(t, err)
	}

	require.NoError(t, archive.Close())

	return out.String()
}

func gzipped(t *testing.T, content string) string {
	t.Helper()

	var out bytes.Buffer

	stream := gzip.NewWriter(&out)

	_, err := io.WriteString(stream, content)
	require.NoError(t, err)
	require.NoError(t, stream.Close())

	return out.String()
}

// walkPath returns each file's content. The walker wants no file named unwanted.
func walkPath(ctx context.Context, w Walker, given string) (map[string]string, error) {
	found := map[string]string{}

	w.Wants = func(name Name) bool { return filepath.Base(name.Inside) != "unwanted" }
	w.Visit = func(file File) error {
		content, err := io.ReadAll(file)
		found[file.Inside] = string(content)

		return err
	}

	return found, w.Walk(ctx, given)
}

func walkContent(t *testing.T, w Walker, content string) (map[string]string, error) {
	t.Helper()

	file := filepath.Join(t.TempDir(), "sent")
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))

	return walkPath(t.Context(), w, file)
}

func TestNestedArchivesAreKnownByTheirContent(t *testing.T) {
	long := strings.Repeat("0123456789", HeadSize/2)
	report := tarred(t, entry{name: "./r/long", content: long}, entry{name: "r/etc/link", target: "../long"}, entry{name: "r/unwanted", content: "x"})

	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)

	inner := zipped(t, entry{name: `a\b.gz`, content: gzipped(t, "b")}, entry{name: "r.tar.zst", content: string(encoder.EncodeAll([]byte(report), nil))})
	outer := tarred(t, entry{name: "in.zip", content: inner}, entry{name: "/last", content: "z"}, entry{name: "empty"})

	for _, content := range []string{outer, gzipped(t, outer)} {
		found, err := walkContent(t, Walker{}, content)

		require.NoError(t, err)
		assert.Equal(t, map[string]string{"in.zip/a/b.gz": "b", "in.zip/r.tar.zst/r/long": long, "last": "z", "empty": ""}, found)
	}
}

func TestUnsafeAndBrokenArchivesAreRefused(t *testing.T) {
	nested := "x"
	for range deepestNesting + 1 {
		nested = tarred(t, entry{name: "in", content: nested})
	}

	squeezed := "x"
	for range 20 {
		squeezed = gzipped(t, squeezed)
	}

	// Only the header is there, so the refusal cannot have waited for the bytes.
	var huge bytes.Buffer
	require.NoError(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "unwanted", Size: usualSize + 1}))

	whole := tarred(t, entry{name: "unwanted", content: strings.Repeat("x", 3*HeadSize)})
	packed := gzipped(t, whole)

	for _, c := range []struct{ content, message string }{
		{tarred(t, entry{name: "a/../b"}), `sent: expected no .. in a name, found "a/../b"`},
		{zipped(t, entry{name: `..\b`}), "sent: expected no .. in a name"},
		{tarred(t, entry{name: "a/l", target: "../../b"}), `sent/a/l: a link leads out, to "../../b"`},
		{tarred(t, entry{name: "l", target: "/b"}), "sent/l: a link leads out"},
		{tarred(t, entry{name: "a/l", target: "../b", hard: true}), "sent/a/l: a link leads out"},
		{zipped(t, entry{name: "l", target: "../b"}), "sent/l: a link leads out"},
		{tarred(t, entry{name: "a/in", content: tarred(t, entry{name: "l", target: "../b"})}), "sent/a/in/l: a link leads out"},
		{nested, "sent/in/in/in/in: archives may be nested 4 deep"},
		{squeezed, "sent: archives may be nested 4 deep"},
		{gzipped(t, huge.String()), "sent: it unpacks to more than its limit of 4096 MiB"},
		{whole[:2*HeadSize], "sent: the file is cut short"},
		{whole[:len(whole)-2*blockSize], "sent: the file is cut short"},
		{gzipped(t, whole[:len(whole)-2*blockSize]), "sent: the file is cut short"},
		{packed + "no member of a gzip file", "invalid header"},
		{packed[:len(packed)-4], "sent: the file is cut short"},
		{packed[:len(packed)-8] + "\x00\x00\x00\x00" + packed[len(packed)-4:], "checksum"},
		{zipped(t, entry{name: "a", content: "b"})[:50], "sent: the file is damaged or cut short"},
	} {
		_, err := walkContent(t, Walker{}, c.content)

		assert.ErrorContains(t, err, c.message)
	}
}

func TestWhatOtherToolsPutAroundAnArchiveIsPassedOver(t *testing.T) {
	whole := tarred(t, entry{name: "a", content: "text"})
	padding := string(make([]byte, 5000))

	want, err := walkContent(t, Walker{}, whole)
	require.NoError(t, err)
	require.NotEmpty(t, want)

	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)

	for name, content := range map[string]string{
		"zeros":              gzipped(t, whole) + padding,
		"two members":        gzipped(t, whole[:700]) + gzipped(t, whole[700:]) + padding,
		"a frame of pzstd's": "\x50\x2a\x4d\x18\x04\x00\x00\x00size" + string(encoder.EncodeAll([]byte(whole), nil)),
	} {
		found, err := walkContent(t, Walker{}, content)
		require.NoError(t, err, name)
		assert.Equal(t, want, found, name)
	}
}

func TestTheHolesOfAFileThatIsNotReadDoNotCount(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "unwanted"), nil, 0o600))
	require.NoError(t, os.Truncate(filepath.Join(dir, "unwanted"), 8<<20))

	packed, err := exec.CommandContext(t.Context(), need.Tool(t, "tar"), "-C", dir, "-Sczf", "-", "unwanted").Output()
	require.NoError(t, err)

	_, err = walkContent(t, Walker{Largest: 1 << 20}, string(packed))
	assert.NoError(t, err)
}

func TestTheLimitCountsAllThatIsUnpacked(t *testing.T) {
	part := entry{name: "a", content: string(make([]byte, 400<<10))}

	for _, content := range []string{gzipped(t, tarred(t, part, part, part)), zipped(t, part, part, part), gzipped(t, strings.Repeat(part.content, 3))} {
		_, err := walkContent(t, Walker{Largest: 1 << 20}, content)
		require.ErrorIs(t, err, ErrTooLarge)

		_, err = walkContent(t, Walker{Largest: 2 << 20}, content)
		require.NoError(t, err)
	}
}

func TestAFoldersLinksAreNeverFollowed(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "private")
	require.NoError(t, os.WriteFile(outside, []byte("private"), 0o600))

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a"), []byte("a"), 0o600))
	require.NoError(t, os.Symlink("a", filepath.Join(dir, "near")))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "out")))

	_, err := walkPath(t.Context(), Walker{}, dir)
	require.ErrorIs(t, err, ErrLinkOut)

	found, err := walkPath(t.Context(), Walker{IgnoreLinks: true}, dir)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "a"}, found)

	ended, cancel := context.WithCancel(t.Context())
	cancel()

	_, err = walkPath(ended, Walker{IgnoreLinks: true}, dir)
	assert.ErrorIs(t, err, context.Canceled)
}
