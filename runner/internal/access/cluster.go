package access

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/seatrial/seatrial/internal/atomicfile"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

const clusterFile = "cluster.json"

// Cluster is a scenario's kubernetes section, in a form that can be stored.
type Cluster struct {
	// Names, or else Selector, gives the hosts that hold the kubeconfig. With neither it is a local file.
	Names      []string `json:"names,omitempty"`
	Selector   string   `json:"selector,omitempty"`
	Kubeconfig string   `json:"kubeconfig"`
	Context    string   `json:"context,omitempty"`
	Sudo       bool     `json:"sudo,omitempty"`
}

// ClusterOf returns nil for a scenario that has no such section.
func ClusterOf(section *scenarios.Kubernetes) *Cluster {
	if section == nil {
		return nil
	}

	cluster := &Cluster{
		Names: section.Hosts.Listed(), Selector: section.Hosts.String(),
		Kubeconfig: section.Kubeconfig, Context: section.Context, Sudo: section.Sudo,
	}

	if whole, err := filepath.Abs(section.Kubeconfig); err == nil && section.Hosts.IsZero() {
		cluster.Kubeconfig = whole
	}

	return cluster
}

func (c *Cluster) isLocal() bool { return c.Names == nil && c.Selector == "" }

func (c *Cluster) hosts() (scenarios.Selector, error) {
	if c.Names != nil {
		return scenarios.Names(c.Names...), nil
	}

	return scenarios.ParseSelector(c.Selector)
}

// NoteCluster stores a scenario's kubernetes section with its lab, for `lab shell`. Without one, an earlier stays.
func NoteCluster(lab *underlay.Lab, section *scenarios.Kubernetes) error {
	if section == nil {
		return nil
	}

	return atomicfile.WriteJSON(filepath.Join(lab.Dir(), clusterFile), ClusterOf(section), 0o600)
}

// NotedCluster returns what [NoteCluster] stored last, or nil.
func NotedCluster(lab *underlay.Lab) (*Cluster, error) {
	path := filepath.Join(lab.Dir(), clusterFile)

	var cluster *Cluster

	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return cluster, nil
	}

	if err != nil {
		return nil, err
	}

	if err := json.Unmarshal(data, &cluster); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}

	return cluster, nil
}
