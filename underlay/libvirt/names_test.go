package libvirt

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/scenarios"
)

func TestHostLines(t *testing.T) {
	l := labFrom(t, everyMode+`
hosts:
  - {name: web, interfaces: [out, {network: inner, ssh: true}]}
  - {name: db.lab.invalid, interfaces: out}
`, scenarios.Options{})

	assert.Equal(t, []string{"198.51.100.2 web", "192.0.2.101 db.lab.invalid db"}, l.hostLines()[1:])
}

func TestNamesAreAddedOnceAndOutlastCloudInit(t *testing.T) {
	const names = "\n# mark\n192.0.2.2 web\n"

	for before, inTemplate := range map[string]string{"127.0.0.1 localhost": "", "# 'manage_etc_hosts' is True\n": names} {
		etc := t.TempDir()
		hosts := filepath.Join(etc, "hosts")
		template := filepath.Join(etc, "cloud/templates/hosts.debian.tmpl")
		require.NoError(t, os.MkdirAll(filepath.Dir(template), 0o700))
		require.NoError(t, os.WriteFile(template, nil, 0o600))
		require.NoError(t, os.WriteFile(hosts, []byte(before), 0o600))

		script := strings.ReplaceAll(addNames, "/etc/", etc+"/")
		for range 2 {
			require.NoError(t, exec.Command("sh", "-c", script, "sh", "# mark", "192.0.2.2 web").Run())
		}

		for path, expected := range map[string]string{hosts: before + names, template: inTemplate} {
			found, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, expected, string(found))
		}
	}
}
