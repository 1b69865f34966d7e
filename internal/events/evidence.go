package events

// These events explain a run and decide nothing, so the state leaves them out.
const (
	// Observed has a Table, which replaces an earlier one of the same step and title.
	Observed Type = "observed"
	// Collected has the Evidence that was gathered about a step's failure.
	Collected Type = "collected"
)

// Topology is the hosts and networks that a run was planned on.
type Topology struct {
	Networks []Network `json:"networks,omitempty"`
	Hosts    []Machine `json:"hosts"`
}

// Network is a subnet of a [Topology].
type Network struct {
	Name string `json:"name"`
	CIDR string `json:"cidr"`
}

// Machine is a host of a [Topology].
type Machine struct {
	Name     string   `json:"name"`
	Driver   string   `json:"driver"`
	Address  string   `json:"address,omitempty"`
	Roles    []string `json:"roles,omitempty"`
	Networks []string `json:"networks,omitempty"`
	// Is names the rack's machine that a host with any_of has got.
	Is string `json:"machine,omitempty"`
}

// Chosen returns, by host, the machines that hosts with any_of have got. A run may have no topology.
func (t *Topology) Chosen() map[string]string {
	if t == nil {
		return nil
	}

	var chosen map[string]string

	for _, host := range t.Hosts {
		if host.Is == "" {
			continue
		}

		if chosen == nil {
			chosen = map[string]string{}
		}

		chosen[host.Name] = host.Is
	}

	return chosen
}

// Table is the last state of what was looked at, such as pods or services.
type Table struct {
	Title   string   `json:"title"`
	Columns []string `json:"columns"`
	Rows    []Row    `json:"rows"`
	// Omitted counts the rows that were left out.
	Omitted int `json:"omitted,omitempty"`
	// Grid marks a matrix of pairs: a row for each source, and after the first a column for each target.
	// A cell is "ok", empty where the pair was not tried, or else a few words on its failure.
	Grid bool `json:"grid,omitempty"`
}

// Row is a line of a [Table].
type Row struct {
	Cells []string `json:"cells"`
	Bad   bool     `json:"bad,omitempty"`
}

// Evidence is a file of diagnostics, or why there is none.
type Evidence struct {
	// Subject is the host, the pod or the cluster that it is about.
	Subject string `json:"subject"`
	Title   string `json:"title"`
	// File is relative to the run's folder.
	File    string `json:"file,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Lead marks what most likely explains the failure.
	Lead bool `json:"lead,omitempty"`
}
