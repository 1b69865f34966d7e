package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnUnderlayThatIsIgnoredIsNamed(t *testing.T) {
	r := user(t, localLab)
	r.Write("steps.yaml", "- {cmd: test -d ., hosts: a}\n")

	twice := r.Expect(0, "lab", "up", "steps.yaml", "--underlay", "first.yaml", "--underlay", "s.yaml").Stderr
	assert.Contains(t, twice, "warning: --underlay first.yaml is ignored, since only the last --underlay counts")

	beside := r.Expect(0, "run", "steps.yaml", "--lab", "steps", "--underlay", "missing.yaml").Stderr
	assert.Contains(t, beside, "warning: --underlay missing.yaml is ignored, since the hosts are those of the lab")
	assert.Contains(t, beside, "there is no such file")

	assert.NotContains(t, r.Expect(0, "run", "steps.yaml", "--lab", "steps").Stderr, "--underlay")
}
