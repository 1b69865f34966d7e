package scenarios

import (
	"encoding/json"
	"fmt"
)

// DriverSpec is what a driver brings to the loading of a file: its keys, its review and its traits.
type DriverSpec struct {
	// Doc describes the driver's keys in the JSON Schema.
	Doc    string
	Traits DriverTraits
	// NewConfig, if set, returns a pointer to a struct that holds its defaults. It has the tags
	// that package steps lists, and its keys stand under the driver's name: on the underlay, in
	// its defaults and on a host, each over the one before. Lab state keeps it as JSON.
	NewConfig func() any
	// Review, if set, checks each host of the driver before it is given addresses. It contacts nothing.
	Review func(r *HostReview)
}

// DriverTraits is the nature of a driver's hosts. Code asks these, and never compares a driver's name.
type DriverTraits struct {
	// Wired hosts are cabled by the lab. One that lists no interfaces joins every network,
	// and each interface is given an address.
	Wired bool `json:"wired,omitempty"`
	// Virtual hosts are VMs. They boot the underlay's images, and their subnets avoid other labs'.
	Virtual bool `json:"virtual,omitempty"`
	// Isolated hosts have no route out, so an underlay cannot mix them with another driver's.
	Isolated bool `json:"isolated,omitempty"`
	// Local hosts are all the machine that seatrial runs on.
	Local bool `json:"local,omitempty"`
	// Remote hosts exist without the lab, and this machine logs in to them at their address with
	// their ssh keys. Two runs of a suite never share one.
	Remote bool `json:"remote,omitempty"`
	// Physical hosts take the keys bmc and provision, and are leased unless they say otherwise.
	Physical bool `json:"physical,omitempty"`
}

// sharesKernel holds for hosts whose links are made by this machine's kernel.
func (t DriverTraits) sharesKernel() bool { return t.Wired && !t.Virtual }

// bootsNothing holds for hosts that have no use for disks, or for a key to open them.
func (t DriverTraits) bootsNothing() bool { return t.Local || t.sharesKernel() }

// DriverSetup is what a driver's spec has made of one host. It is kept in the lab's state, so a later
// process needs neither the file nor the spec. Read it through the methods of [Host].
type DriverSetup struct {
	Traits DriverTraits    `json:"traits,omitzero"`
	Config json.RawMessage `json:"config,omitempty"`
	// Secrets and Files are the secrets and the local paths in Config.
	Secrets []string `json:"secrets,omitempty"`
	Files   []string `json:"files,omitempty" as:"paths"`
	Leases  []string `json:"leases,omitempty"`
}

// DriverTraits returns the traits of the host's driver.
func (h Host) DriverTraits() DriverTraits {
	if h.Setup != nil {
		return h.Setup.Traits
	}

	return BuiltinDriver(h.Driver).Traits
}

// DriverConfig fills a struct of the type that the driver's NewConfig returns with this host's keys.
func (h Host) DriverConfig(into any) error {
	if h.Setup == nil || len(h.Setup.Config) == 0 {
		return fmt.Errorf("host %s was loaded without the keys of the %s driver", h.Name, h.Driver)
	}

	if err := json.Unmarshal(h.Setup.Config, into); err != nil {
		return fmt.Errorf("host %s: reading the keys of the %s driver: %w", h.Name, h.Driver, err)
	}

	return nil
}

// BuiltinDriver returns the spec of one of seatrial's own drivers, or the zero spec for any other
// name. These specs stand here, and not in the drivers' packages, because their keys are fields
// of [Host], which [Load] fills and checks even when it is given no drivers.
func BuiltinDriver(name string) DriverSpec {
	switch name {
	case "ssh":
		return DriverSpec{Traits: DriverTraits{Remote: true}}
	case "local":
		return DriverSpec{Traits: DriverTraits{Local: true}}
	case "sandbox":
		return DriverSpec{Traits: DriverTraits{Wired: true, Isolated: true}}
	case "libvirt":
		return DriverSpec{Traits: DriverTraits{Wired: true, Virtual: true}, Review: reviewVM}
	case "baremetal":
		return DriverSpec{Traits: DriverTraits{Remote: true, Physical: true}, Review: reviewMetal}
	default:
		return DriverSpec{}
	}
}
