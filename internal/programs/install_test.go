package programs

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const gadget = "#!/bin/sh\necho gadget 2.0\n"

func gadgetTool(releases ...release) []Tool {
	return []Tool{{Name: "gadget", Programs: []string{"gadget"}, Check: Prints(`gadget 2\.`), Releases: releases}}
}

func publish(t *testing.T, files map[string]string) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if text, ok := files[r.URL.Path]; ok {
			_, _ = io.WriteString(w, text)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func install(t *testing.T, dir string, wanted []Tool) error {
	return (&installer{dir: dir, progress: io.Discard}).install(t.Context(), wanted)
}

func installed(t *testing.T, dir string) string {
	text, err := os.ReadFile(filepath.Join(dir, "bin", "gadget"))
	require.NoError(t, err)
	return string(text)
}

func TestConcurrentRunsFetchOnce(t *testing.T) {
	url, requests := publish(t, map[string]string{"/gadget.amd64": gadget, "/sum": sum(gadget) + "\n"})
	dir, wanted := t.TempDir(), gadgetTool(release{url: url + "/gadget.amd64", sums: url + "/sum", program: "gadget"})
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() { assert.NoError(t, install(t, dir, wanted)) })
	}
	runs.Wait()
	assert.Equal(t, gadget, installed(t, dir))
	assert.EqualValues(t, 2, requests.Load())

	require.NoError(t, os.Remove(filepath.Join(dir, "bin", "gadget")))
	require.NoError(t, install(t, dir, wanted))
	assert.Equal(t, gadget, installed(t, dir))
}

func TestArchiveWithSignedChecksums(t *testing.T) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	require.NoError(t, entries.WriteHeader(&tar.Header{Name: "gadget-2.0/bin/gadget", Size: int64(len(gadget))}))
	_, err := io.WriteString(entries, gadget)
	require.NoError(t, err)
	require.NoError(t, entries.Close())
	require.NoError(t, zipped.Close())
	sums := fmt.Sprintf("-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n%s  other.tgz\n%s *g.tgz\n", sum("other"), sum(archive.String()))
	url, _ := publish(t, map[string]string{"/g.tgz": archive.String(), "/SUMS": sums})

	dir := t.TempDir()
	require.NoError(t, install(t, dir, gadgetTool(release{url: url + "/g.tgz", sums: url + "/SUMS"})))
	assert.Equal(t, gadget, installed(t, dir))
}

func TestAReleaseWithoutItsChecksumIsNotInstalled(t *testing.T) {
	url, _ := publish(t, map[string]string{"/gadget": gadget, "/wrong": sum("other"), "/unlisted": sum(gadget) + "  other\n"})
	for sums, reason := range map[string]string{"/wrong": "expected SHA-256", "/unlisted": "has no checksum", "/absent": "404"} {
		dir := t.TempDir()
		assert.ErrorContains(t, install(t, dir, gadgetTool(release{url: url + "/gadget", sums: url + sums, program: "gadget"})), reason)
		assert.NoFileExists(t, filepath.Join(dir, "bin", "gadget"))
	}
}

func TestPathComesFirstIfItsVersionWillDo(t *testing.T) {
	url, _ := publish(t, map[string]string{"/gadget": gadget, "/sum": sum(gadget)})
	newer := "#!/bin/sh\necho gadget 2.1\n"
	for onPath, expected := range map[string]string{newer: newer, "#!/bin/sh\necho gadget 1.9\n": gadget} {
		folder, dir := t.TempDir(), t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(folder, "gadget"), []byte(onPath), 0o755))
		t.Setenv("PATH", folder)
		require.NoError(t, install(t, dir, gadgetTool(release{url: url + "/gadget", sums: url + "/sum", program: "gadget"})))
		assert.Equal(t, expected, installed(t, dir))
	}
}
