package scenarios

import (
	"cmp"
	"time"

	"github.com/seatrial/seatrial/internal/anyof"
)

// Underlay is the hosts and networks that a scenario runs on. Once loaded,
// ranges are expanded, defaults applied and addresses allocated.
type Underlay struct {
	Name string
	// Path is the file that declares the underlay.
	Path     string
	Networks []Network
	Hosts    []Host
	Leases   Leases
	// Wishes holds, for each host with any_of, the machines that it may be.
	Wishes []anyof.Wish
	// Rehearsal is set when --driver replaced the driver of any host.
	Rehearsal bool
	// Variant tells apart the labs of one file that may stand side by side, as those of a matrix's cells do.
	Variant string
}

// Host is one machine.
type Host struct {
	Source Position `json:"-" yaml:"-"`
	// Through names the host of the lab whose connection carries this one's, for a host that a step added.
	Through string `json:"through,omitempty" yaml:"-"`
	// DriverAt is the line that chose the driver.
	DriverAt   Position    `json:"-" yaml:"-"`
	Name       string      `json:"name" yaml:"name" short:"true" doc:"The host's name. A range such as ctl[01-03] or ctl[1,4-6] makes several hosts."`
	Driver     string      `json:"driver" yaml:"driver" doc:"How the host is brought up and reached."`
	Roles      []string    `json:"roles" yaml:"roles" doc:"What selectors match with role:NAME."`
	Address    string      `json:"address,omitempty" yaml:"address" doc:"Where SSH connects. Default: the first interface's address, else the name. May hold a range as long as the name's."`
	Interfaces []Interface `json:"interfaces,omitempty" yaml:"interfaces" doc:"The host's links. A created host that lists none joins every network."`
	SSH        SSH         `json:"ssh" yaml:"ssh" doc:"How to log in."`
	Sandbox    Sandbox     `json:"sandbox" yaml:"sandbox" doc:"Settings for when the host is a sandbox."`
	Image      string      `json:"image,omitempty" yaml:"image" as:"path" doc:"The disk image of a VM, as a path or a URL; or the URL of the one that Ironic writes. The ssh, local and sandbox drivers do not use it."`
	CPUs       int         `json:"cpus,omitempty" yaml:"cpus" min:"1" doc:"The CPUs of a VM (2)."`
	Memory     int64       `json:"memory,omitempty" yaml:"memory" as:"size" doc:"The memory of a VM, such as 4GiB (2GiB); a bare number is MiB."`
	AnyOf      *AnyOf      `json:"-" yaml:"any_of" doc:"Makes the host whichever machine of a rack is free. It takes that machine's address, login and BMC."`
	Traits     `json:"traits,omitzero" yaml:",inline"`
	VM         `json:"vm,omitzero" yaml:",inline"`
	Metal      `json:"metal,omitzero" yaml:",inline"`
	// Machine names the rack's machine that a host with any_of is. Until a lab is brought up, it is only one that would do.
	Machine string `json:"machine,omitempty" yaml:"-"`
	// Protected means that the rack forbids wiping that machine.
	Protected bool `json:"protected,omitempty" yaml:"-"`
	// Setup is filled by loading. It is nil where the driver's name says all, as for the built-in ones.
	Setup *DriverSetup `json:"setup,omitempty" yaml:"-"`
}

// Reachable returns the host's address, or else its name.
func (h Host) Reachable() string { return cmp.Or(h.Address, h.Name) }

// Secrets returns the host's passwords and passphrases, and the secrets among its driver's own keys.
func (h Host) Secrets() []string {
	secrets := []string{h.SSH.Password, h.SSH.Passphrase, h.Ironic.Password, h.Ironic.Token}
	for _, jump := range h.SSH.Jump {
		secrets = append(secrets, jump.Password, jump.Passphrase)
	}
	if h.BMC != nil {
		secrets = append(secrets, h.BMC.Password)
		secrets = append(secrets, h.BMC.Jump.secrets()...)
	}
	secrets = append(secrets, h.Ironic.Jump.secrets()...)
	if h.Setup != nil {
		secrets = append(secrets, h.Setup.Secrets...)
	}
	return secrets
}

// SSH says how to log in to a host. The agent and ssh_config supply what is left empty.
type SSH struct {
	User             string        `json:"user,omitempty" yaml:"user" doc:"The login name."`
	Port             int           `json:"port,omitempty" yaml:"port" min:"1" max:"65535" doc:"The port (22)."`
	Key              string        `json:"key,omitempty" yaml:"key" as:"path" doc:"A private key file."`
	Passphrase       string        `json:"passphrase,omitempty" yaml:"passphrase" as:"secret" doc:"Unlocks the key."`
	Password         string        `json:"password,omitempty" yaml:"password" as:"secret" doc:"For the login and for sudo."`
	Jump             []Jump        `json:"jump,omitempty" yaml:"jump" doc:"Jump hosts, nearest first, each [user@]host[:port] or a mapping; none turns ssh_config's off."`
	HostKey          string        `json:"host_key,omitempty" yaml:"host_key" enum:"accept-new,strict" doc:"accept-new (the default) remembers a host's first key for this lab; strict takes only your known_hosts."`
	Config           string        `json:"config,omitempty" yaml:"config" as:"path" doc:"An ssh_config file to read in place of ~/.ssh/config."`
	ConnectTimeout   time.Duration `json:"connect_timeout,omitempty" yaml:"connect_timeout" min:"1" doc:"How long to keep trying to log in (30s)."`
	ReconnectTimeout time.Duration `json:"reconnect_timeout,omitempty" yaml:"reconnect_timeout" min:"1" doc:"How long the host may stay out of reach under a running command (15m)."`
	Keepalive        time.Duration `json:"keepalive,omitempty" yaml:"keepalive" min:"1" doc:"How often a silent link is probed (5s). After four silent periods it counts as dropped."`
}

// Jump is a host that SSH goes through.
type Jump struct {
	Host       string `json:"host" yaml:"host" short:"true" required:"true" doc:"[user@]host[:port]: an address, an ssh_config alias or a host of the underlay."`
	User       string `json:"user,omitempty" yaml:"user" doc:"The login name."`
	Port       int    `json:"port,omitempty" yaml:"port" min:"1" max:"65535" doc:"The port (22)."`
	Key        string `json:"key,omitempty" yaml:"key" as:"path" doc:"A private key file. Default: the key of the host behind it."`
	Passphrase string `json:"passphrase,omitempty" yaml:"passphrase" as:"secret" doc:"Unlocks the key."`
	Password   string `json:"password,omitempty" yaml:"password" as:"secret" doc:"The jump host's own password."`
}

func (j *Jump) secrets() []string {
	if j == nil {
		return nil
	}

	return []string{j.Password, j.Passphrase}
}

// Sandbox holds what only a sandbox host needs.
type Sandbox struct {
	Tools   []string `json:"tools,omitempty" yaml:"tools" as:"path" doc:"Folders of this machine that the host sees read-only. Each, or its bin folder if it has one, is first on the PATH."`
	Volumes []string `json:"volumes,omitempty" yaml:"volumes" doc:"Folders in the host that start empty and are plain, not copy-on-write, as container runtimes need."`
}

// Kubernetes says how the cluster's API is reached.
type Kubernetes struct {
	Source     Position `yaml:"-"`
	Hosts      Selector `yaml:"hosts" doc:"Hosts that hold the kubeconfig. The API is reached through the first that answers. Without them the kubeconfig is a local file."`
	Kubeconfig string   `yaml:"kubeconfig" doc:"The kubeconfig's path. On hosts the default is /etc/kubernetes/admin.conf."`
	Context    string   `yaml:"context" doc:"The kubeconfig's context. Default: its current one."`
	Sudo       bool     `yaml:"sudo" doc:"Read the kubeconfig, and the files that it names, with sudo."`
}
