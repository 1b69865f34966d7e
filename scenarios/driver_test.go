package scenarios_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/scenarios"
)

type cloudConfig struct {
	Machine string        `yaml:"machine" short:"true" required:"true"`
	Token   string        `yaml:"token" as:"secret" required:"true"`
	CA      string        `yaml:"ca" as:"path"`
	Wait    time.Duration `yaml:"wait"`
	Volumes []struct {
		Name string `yaml:"name" required:"true"`
		Size int64  `yaml:"size" as:"size"`
	} `yaml:"volumes"`
}

func reviewCloud(r *scenarios.HostReview) {
	config := r.Config.(*cloudConfig)
	if config.Wait > time.Hour {
		r.Errorf("wait", "it waits too long")
	}

	config.Machine = strings.ToLower(config.Machine)
	r.Lease("cloud " + config.Machine)
}

var ownDrivers = map[string]scenarios.DriverSpec{
	"cloud": {NewConfig: func() any { return &cloudConfig{Wait: time.Minute} }, Review: reviewCloud},
	"vm":    scenarios.BuiltinDriver("libvirt"),
	"odd": {NewConfig: func() any {
		return &struct {
			Done chan bool `yaml:"-"`
		}{}
	}},
}

// loadWithDrivers loads u.yaml in a folder of its own. Only $TOKEN is set.
func loadWithDrivers(t *testing.T, text, rehearsal string) ([]scenarios.Host, scenarios.Options) {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("u.yaml", []byte(text), 0o644))
	require.NoError(t, os.Mkdir("site", 0o755))
	require.NoError(t, os.WriteFile("site/base.yaml", []byte("driver: cloud\ncloud: {token: {env: TOKEN}, ca: ca.pem}\n"), 0o644))

	options := scenarios.Options{
		Driver:    rehearsal,
		Drivers:   ownDrivers,
		Problems:  &diag.List{},
		Secrets:   &mask.Set{},
		LookupEnv: func(name string) (string, bool) { return "correct-horse", name == "TOKEN" },
	}

	return scenarios.Load([]string{"u.yaml"}, options).Underlay.Hosts, options
}

func TestADriversKeysAreLayeredAndOutliveTheProcess(t *testing.T) {
	hosts, options := loadWithDrivers(t, `
from: site/base.yaml
hosts:
  - {name: a, cloud: M1}
  - {name: b, cloud: {machine: m2, wait: 5s}}
  - {name: c, driver: ssh}
`, "")
	require.Empty(t, options.Problems.All())
	assert.Equal(t, "***", options.Secrets.String("correct-horse"))

	state, err := json.Marshal(hosts)
	require.NoError(t, err)

	var stored []scenarios.Host
	require.NoError(t, json.Unmarshal(state, &stored))

	ca, err := filepath.Abs("site/ca.pem")
	require.NoError(t, err)

	var a, b cloudConfig
	require.NoError(t, stored[0].DriverConfig(&a))
	require.NoError(t, stored[1].DriverConfig(&b))
	assert.Equal(t, cloudConfig{Machine: "m1", Token: "correct-horse", CA: ca, Wait: time.Minute}, a)
	assert.Equal(t, cloudConfig{Machine: "m2", Token: "correct-horse", CA: ca, Wait: 5 * time.Second}, b)
	assert.Contains(t, stored[0].Secrets(), "correct-horse")
	assert.Equal(t, []string{ca}, decode.Paths(reflect.ValueOf(stored[0])), "a checkpoint depends on the file")

	assert.Nil(t, stored[2].Setup)
	assert.ErrorContains(t, stored[2].DriverConfig(&a), "host c was loaded without the keys")
}

func TestMistakesInADriversKeysAreNamedAtTheirLine(t *testing.T) {
	const start = "from: site/base.yaml\nhosts:\n  - name: 'n[1-2]'\n"

	for text, want := range map[string]string{
		"    cloud:\n      machin: m\n":                          `u.yaml:5: unknown key "machin" in cloud; did you mean "machine"?`,
		"    clod: m\n":                                          `u.yaml:4: unknown key "clod" in hosts; did you mean "cloud"?`,
		"    cloud:\n      machine: m\n      wait: soon\n":       `u.yaml:6: cloud.wait: expected a duration`,
		"    cloud:\n      machine: m\n      wait: 2h\n":         `u.yaml:6: host n1: it waits too long`,
		"    roles: a\n":                                         `u.yaml:3: host n1: cloud.machine is missing or empty`,
		"    cloud: {machine: m, token: ''}\n":                   `u.yaml:3: host n1: cloud.token is missing or empty`,
		"    cloud: {machine: m, volumes: [{size: 1G}]}\n":       `u.yaml:3: host n1: cloud.volumes.name is missing or empty`,
		"    cloud: {machine: m, token: {env: UNSET}}\n":         `u.yaml:4: warning: cloud.token: the environment variable UNSET is not set`,
		"    cloud: m\n    ssh: {cloud: m}\n":                    `u.yaml:5: unknown key "cloud" in hosts.ssh`,
		"    driver: ssh\n    cloud: {wait: soon}\n":             `u.yaml:5: cloud.wait: expected a duration`,
		"    cloud: " + strings.Repeat("m", 200) + "\n":          `u.yaml:3: host n1: expected the cloud driver to name a lease in 1 to 200 bytes`,
		"    driver: odd\n":                                      `u.yaml:3: host n1: the keys of the odd driver cannot be kept as JSON`,
		"    cloud: m\ndefaults:\n  cloud: {colour: octarine}\n": `u.yaml:6: unknown key "colour" in cloud`,
	} {
		_, options := loadWithDrivers(t, start+text, "")

		assert.Contains(t, options.Problems.Error(), want)
	}
}

func TestLeasesOfADriver(t *testing.T) {
	for keys, want := range map[string][]string{
		"cloud: M1":                                 {"cloud m1"},
		"cloud: m1, lease: false":                   nil,
		"cloud: m1, lease: {name: mine}":            {"mine"},
		"driver: specless":                          nil,
		"driver: specless, lease: true":             {"host a:22"},
		"driver: sandbox, lease: true":              nil,
		"driver: baremetal, bmc: {url: 'ipmi://b'}": {"host a:22", "bmc b"},
	} {
		hosts, options := loadWithDrivers(t, "{from: site/base.yaml, hosts: [{name: a, "+keys+"}]}", "")

		require.Empty(t, options.Problems.All(), keys)
		assert.Equal(t, want, hosts[0].LeaseNames(), keys)
	}
}

func TestARehearsalDropsADriversKeysAndNeedsNoneOfItsSecrets(t *testing.T) {
	hosts, options := loadWithDrivers(t, "{from: site/base.yaml, hosts: [{name: a, cloud: {machine: m, token: {env: UNSET}}}]}", "sandbox")

	assert.Empty(t, options.Problems.All())
	assert.Nil(t, hosts[0].Setup)
	assert.Empty(t, hosts[0].LeaseNames())
	assert.Equal(t, "***", options.Secrets.String("correct-horse"))
}

func TestABuiltinDriverIsTheSameUnderAnotherName(t *testing.T) {
	for _, rehearsal := range []string{"", "vm"} {
		hosts, options := loadWithDrivers(t, "{driver: vm, images: {default: disk.qcow2}, hosts: [a]}", rehearsal)

		require.Empty(t, options.Problems.All())
		assert.True(t, hosts[0].DriverTraits().Virtual)
		assert.Equal(t, 2, hosts[0].CPUs)
		assert.Equal(t, "198.18.0.2", hosts[0].Address)
		assert.Equal(t, "disk.qcow2", filepath.Base(hosts[0].Image))
	}
}

func TestZeroOptions(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("good.yaml", []byte("{driver: libvirt, ssh: {password: hunter22}, hosts: [a]}"), 0o644))
	require.NoError(t, os.WriteFile("bad.yaml", []byte("hosts: [{name: a, rolse: x}]"), 0o644))

	var zero scenarios.Options

	good := scenarios.Load([]string{"good.yaml"}, zero)
	require.NotNil(t, good)
	assert.Equal(t, 2, good.Underlay.Hosts[0].CPUs)

	for _, paths := range [][]string{{"bad.yaml"}, {"missing.yaml"}, nil} {
		assert.Nil(t, scenarios.Load(paths, zero), "nobody would hear what is wrong with %q", paths)
	}

	_, ok := scenarios.Render("good.yaml", zero)
	assert.True(t, ok)

	_, ok = scenarios.Render("missing.yaml", zero)
	assert.False(t, ok)

	_, ok = scenarios.ReadStep("{cmd: uptime}", scenarios.Position{}, zero)
	assert.True(t, ok)

	_, ok = scenarios.ReadStep("{cmd: uptime, timeout: soon}", scenarios.Position{}, zero)
	assert.False(t, ok)
}
