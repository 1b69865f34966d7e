package iso_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/fixtures/rack"
	"github.com/seatrial/seatrial/underlay/internal/iso"
)

func TestPycdlibReadsEveryFile(t *testing.T) {
	files := map[string]string{
		"user-data":                       "#cloud-config\n",
		"empty":                           "",
		"one-sector":                      strings.Repeat("a", 2048),
		"openstack/latest/meta_data.json": strings.Repeat("é", 5000),
		"openstack/content/0000":          "x",
		"a/b/c/d/e/f/g/deepest":           "y",
	}
	// These fill more than a sector of a listing, and of each path table.
	for i := range 120 {
		files[fmt.Sprintf("many/folder-number-%d/file", i)] = fmt.Sprint(i)
	}

	image, err := iso.Image("config-2", files)
	require.NoError(t, err)

	label, found := rack.ReadISO(t, image)
	assert.Equal(t, "config-2", label)
	assert.Equal(t, files, found)

	again, err := iso.Image("config-2", files)
	require.NoError(t, err)
	assert.Equal(t, image, again)
}

func TestWhatCannotBeStoredIsRefused(t *testing.T) {
	for _, path := range []string{"", "/rooted", "a/../b", "Capital", "a;1", strings.Repeat("n", 31), "1/2/3/4/5/6/7/8/9"} {
		_, err := iso.Image("cidata", map[string]string{path: ""})
		assert.ErrorContains(t, err, "expected a path", path)
	}

	_, err := iso.Image(strings.Repeat("l", 33), nil)
	assert.ErrorContains(t, err, "expected a label")

	_, err = iso.Image("cidata", map[string]string{"large": strings.Repeat("x", 64<<20)})
	assert.ErrorContains(t, err, "at most 64 MiB")
}
