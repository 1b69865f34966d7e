package plan

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/scenarios"
)

// Fingerprint hashes a value under a run's key, so that it cannot be used to guess a secret.
func Fingerprint(key string, value any) string {
	sum := hmac.New(sha256.New, []byte(key))
	_ = json.NewEncoder(sum).Encode(value) // it holds only text, lists and maps

	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// Record returns the plan as the journal holds it. key is for the fingerprints.
func (p *Plan) Record(key string) *events.Run {
	return &events.Run{
		Version: events.Version, Rules: events.Rules,
		Scenario: p.Scenario.Name, File: p.placeOfFile(), FileDigest: p.digestOfFiles(),
		Underlay: p.Underlay.Name, Drivers: p.Drivers(), Topology: p.topology(),
		Amendments: p.amendments, Steps: p.record(p.Nodes, key),
	}
}

// ChangeFrom returns how the plan differs from an earlier one, or nil.
func (p *Plan) ChangeFrom(earlier *Plan, key string) *events.Change {
	removed := earlier.Nodes
	added := p.Nodes
	change := &events.Change{Amendments: p.amendments}

	for len(removed) > 0 && len(added) > 0 && isSameStep(removed[0], added[0]) {
		removed = removed[1:]
		added = added[1:]
		change.At++
	}

	for len(removed) > 0 && len(added) > 0 && isSameStep(removed[len(removed)-1], added[len(added)-1]) {
		removed = removed[:len(removed)-1]
		added = added[:len(added)-1]
	}

	change.Removed = len(removed)
	change.Steps = p.record(added, key)

	if p.Underlay != earlier.Underlay {
		change.Topology = p.topology()
	} else if len(removed)+len(added) == 0 {
		return nil
	}

	return change
}

// isSameStep knows a group that was copied for the sake of what it holds.
func isSameStep(a, b *Node) bool {
	if a == b {
		return true
	}

	return a.Group && b.Group && a.ID == b.ID && a.Description == b.Description && a.Source == b.Source &&
		a.selection == b.selection && a.Tries == b.Tries && slices.Equal(a.identity, b.identity)
}

func (p *Plan) record(nodes []*Node, key string) []events.Planned {
	steps := make([]events.Planned, len(nodes))

	for i, node := range nodes {
		steps[i] = events.Planned{
			ID: string(node.ID), Phase: node.Phase, Source: node.Source, Description: node.Description, Kind: node.Kind.Key,
			Case: node.Case, Keyword: node.Keyword, Tags: node.Tags, Tries: node.Tries.Count,
			OnBatch: node.OnBatch(), Rolling: node.Rolling != nil, Verifies: node.Verifies,
			Fingerprint: Fingerprint(key, node.identity), Digest: p.digest(node), Text: p.text(node),
			Selection: node.selection, Conditions: fingerprintConditions(node, key), Monitors: recordMonitors(node, key),
		}
	}

	return steps
}

func fingerprintConditions(node *Node, key string) string {
	var conditions []string
	for _, condition := range node.Conditions {
		conditions = append(conditions, condition.When)
	}

	if conditions == nil {
		return ""
	}

	return Fingerprint(key, conditions)
}

// digest tells steps apart across runs, which the keyed fingerprint cannot. It
// is taken after masking, and is too short to confirm a guess at what was not masked.
func (p *Plan) digest(node *Node) string {
	text, _ := json.Marshal(node.identity) // it holds only text, lists and maps
	sum := sha256.Sum256([]byte(p.Secrets.String(string(text))))

	return hex.EncodeToString(sum[:3])
}

// placeOfFile is the same in every checkout of a repository.
func (p *Plan) placeOfFile() string {
	file := p.File()

	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return filepath.ToSlash(file[len(dir)+1:])
		}
	}

	return file
}

// digestOfFiles knows a scenario wherever it is, for as long as its text stays. Like digest, it confirms no secret.
func (p *Plan) digestOfFiles() string {
	sum := sha256.New()
	masked := p.Secrets.Writer(sum)

	for _, path := range slices.Concat(p.Input.Files, p.Scenario.Includes) {
		_ = copyFile(masked, path) // one that has gone since it was loaded gives another digest
	}

	_ = masked.Flush() // a hash cannot fail

	return hex.EncodeToString(sum.Sum(nil)[:4])
}

// machineOf is empty until the host has got its machine.
func (p *Plan) machineOf(host scenarios.Host) string {
	if p.Input.Lab == nil && p.Input.Machines == nil {
		return ""
	}

	return host.Machine
}

// topology is the lab as the report draws it.
func (p *Plan) topology() *events.Topology {
	topology := &events.Topology{}

	for _, network := range p.Underlay.Networks {
		topology.Networks = append(topology.Networks, events.Network{Name: network.Name, CIDR: network.CIDR.String()})
	}

	for _, host := range p.Underlay.Hosts {
		machine := events.Machine{Name: host.Name, Driver: host.Driver, Address: host.Address, Roles: host.Roles, Is: p.machineOf(host)}
		for _, link := range host.Interfaces {
			machine.Networks = append(machine.Networks, link.Network)
		}

		topology.Hosts = append(topology.Hosts, machine)
	}

	return topology
}
