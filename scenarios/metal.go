package scenarios

import "time"

// How a physical machine gets its operating system.
const (
	ProvisionNone   = "none"
	ProvisionPXE    = "pxe"
	ProvisionMedia  = "media"
	ProvisionIronic = "ironic"
)

// Metal holds what only a physical machine needs. Its keys stand on the host.
type Metal struct {
	BMC          *BMC   `json:"bmc,omitempty" yaml:"bmc" doc:"The management controller of a physical machine. A rehearsal never uses it."`
	Provision    string `json:"provision,omitempty" yaml:"provision" enum:"none,pxe,media,ironic" doc:"How a physical machine gets its OS: it has one (none, the default), it boots once from the lab's PXE service or from media, or Ironic images it. All but none need --allow-reimage."`
	Media        string `json:"media,omitempty" yaml:"media" doc:"The URL of the ISO image that a Redfish BMC mounts, with provision: media."`
	Ironic       Ironic `json:"ironic,omitzero" yaml:"ironic" doc:"The Ironic that images the machine, with provision: ironic."`
	ProveInstall *bool  `json:"prove_install,omitempty" yaml:"prove_install" doc:"Fail bring-up if the old OS comes back after an install (true)."`
	Lease        Lease  `json:"lease,omitzero" yaml:"lease" doc:"true makes runs take turns on an ssh host, as they do on every baremetal host."`
}

// Reimages reports whether bringing the machine up replaces its operating system.
func (m Metal) Reimages() bool { return m.Provision != "" && m.Provision != ProvisionNone }

// BMC is a machine's management controller.
type BMC struct {
	URL          string        `json:"url" yaml:"url" doc:"ipmi://HOST[:PORT], or redfish://HOST[:PORT][/redfish/v1/Systems/ID]. redfish+http:// does without TLS."`
	User         string        `json:"user,omitempty" yaml:"user" doc:"The login name."`
	Password     string        `json:"password,omitempty" yaml:"password" as:"secret" doc:"The password."`
	Privilege    string        `json:"privilege,omitempty" yaml:"privilege" enum:"administrator,operator,user" doc:"IPMI's privilege level (administrator)."`
	CipherSuite  int           `json:"cipher_suite,omitempty" yaml:"cipher_suite" min:"1" max:"17" doc:"IPMI's cipher suite. Default: 3, then 17."`
	System       string        `json:"system,omitempty" yaml:"system" doc:"The id of the machine, where a Redfish BMC manages several."`
	Timeout      time.Duration `json:"timeout,omitempty" yaml:"timeout" min:"1" doc:"How long one action, such as a power-off, may take with all its tries (2m)."`
	Console      *bool         `json:"console,omitempty" yaml:"console" doc:"Record the serial console over IPMI. Default: true where the BMC offers it."`
	Jump         *Jump         `json:"jump,omitempty" yaml:"jump" doc:"The SSH host from which a Redfish BMC is reached."`
	KeepOverride bool          `json:"keep_override,omitempty" yaml:"keep_override" doc:"Leave a lasting boot override in place at power-on, for a machine that always boots from the network."`
	TLS          `json:"tls,omitzero" yaml:",inline"`
}

// TLS says which certificate a server may show. The default is one that this machine trusts.
type TLS struct {
	CA          string `json:"ca,omitempty" yaml:"ca" as:"path" doc:"A PEM file of the authorities to trust, in place of this machine's."`
	Fingerprint string `json:"fingerprint,omitempty" yaml:"fingerprint" doc:"The SHA-256 of the one certificate to accept, in hex."`
	Insecure    bool   `json:"insecure,omitempty" yaml:"insecure" doc:"Accept any certificate."`
}

// Ironic says where and how a machine is imaged.
type Ironic struct {
	URL          string            `json:"url,omitempty" yaml:"url" short:"true" doc:"The API, such as http://192.0.2.5:6385."`
	User         string            `json:"user,omitempty" yaml:"user" doc:"The login name, for basic authentication or for keystone."`
	Password     string            `json:"password,omitempty" yaml:"password" as:"secret" doc:"The password of user, or the secret of keystone.application_credential."`
	Token        string            `json:"token,omitempty" yaml:"token" as:"secret" doc:"A Keystone token. It cannot be renewed, so prefer keystone."`
	Keystone     Keystone          `json:"keystone,omitzero" yaml:"keystone" doc:"The Keystone that gives tokens for user and password. They are renewed as they expire."`
	Node         string            `json:"node,omitempty" yaml:"node" doc:"The name or UUID of a node that Ironic has. Default: the one with the host's BMC, else a new one."`
	Driver       string            `json:"driver,omitempty" yaml:"driver" doc:"The hardware type of a new node. Default: ipmi or redfish, after bmc.url."`
	Interfaces   map[string]string `json:"interfaces,omitempty" yaml:"interfaces" doc:"The hardware interfaces of a new node, such as {deploy: ramdisk, boot: ipxe}."`
	DriverInfo   map[string]string `json:"driver_info,omitempty" yaml:"driver_info" as:"value" doc:"Added to a new node's driver_info, such as deploy_kernel and deploy_ramdisk."`
	InstanceInfo map[string]string `json:"instance_info,omitempty" yaml:"instance_info" as:"value" doc:"Added to the instance_info that image, image_checksum and disk give."`
	Jump         *Jump             `json:"jump,omitempty" yaml:"jump" doc:"The SSH host from which Ironic and Keystone are reached."`
	ConfigDrive  string            `json:"config_drive,omitempty" yaml:"config_drive" enum:"config-2,nocloud" doc:"The format of the config drive. Images that were built for Ironic often read only config-2. Default: nocloud."`
	TLS          `json:"tls,omitzero" yaml:",inline"`
}

// Keystone says where an Ironic's tokens come from.
type Keystone struct {
	URL                   string `json:"url,omitempty" yaml:"url" short:"true" doc:"The identity API, such as https://192.0.2.5:5000/v3."`
	Domain                string `json:"domain,omitempty" yaml:"domain" doc:"The name of the user's domain (Default)."`
	Project               string `json:"project,omitempty" yaml:"project" doc:"The name of the project that tokens are for. Default: the whole system."`
	ProjectDomain         string `json:"project_domain,omitempty" yaml:"project_domain" doc:"The name of the project's domain. Default: the user's."`
	ApplicationCredential string `json:"application_credential,omitempty" yaml:"application_credential" doc:"The id of an application credential, in place of a user and a project."`
}

// Lease says whether, and under which name, runs take turns on a machine.
type Lease struct {
	Enabled *bool  `json:"enabled,omitempty" yaml:"enabled" short:"true" doc:"Default: true for a baremetal host, for one whose driver names a lease, and where name is given."`
	Name    string `json:"name,omitempty" yaml:"name" doc:"What every lab calls the machine. Default: its BMC and its address, each leased."`
}

// Leases says where leases are kept. All who share machines must use the same place.
type Leases struct {
	Dir        string        `json:"dir,omitempty" yaml:"dir" as:"path" doc:"A folder of lease files. Default: leases under SEATRIAL_HOME."`
	Kubeconfig string        `json:"kubeconfig,omitempty" yaml:"kubeconfig" as:"path" doc:"A local kubeconfig. Leases are then Lease objects in its cluster."`
	Context    string        `json:"context,omitempty" yaml:"context" doc:"The kubeconfig's context. Default: its current one."`
	Namespace  string        `json:"namespace,omitempty" yaml:"namespace" doc:"The namespace of the Lease objects (default)."`
	Expiry     time.Duration `json:"expiry,omitempty" yaml:"expiry" min:"1" doc:"How long a lease outlives its last heartbeat (5m)."`
}
