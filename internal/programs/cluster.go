package programs

const (
	github            = "https://github.com/"
	kubernetesVersion = "v1.34.3"
)

// Busybox is static, so it also runs in an empty container image.
func Busybox() Tool {
	return Tool{Name: "busybox", Programs: []string{"busybox"}, LinuxOnly: true, Check: isStatic, Deb: "busybox-static"}
}

// Cluster returns what the examples need to run Kubernetes on Linux. arch is a GOARCH.
func Cluster(arch string) []Tool {
	etcd := github + "etcd-io/etcd/releases/download/v3.6.4/"
	containerd := github + "containerd/containerd/releases/download/v1.7.28/containerd-1.7.28-linux-" + arch + ".tar.gz"
	runc := github + "opencontainers/runc/releases/download/v1.2.6/"
	cni := github + "containernetworking/plugins/releases/download/v1.7.1/cni-plugins-linux-" + arch + "-v1.7.1.tgz"
	coredns := github + "coredns/coredns/releases/download/v1.12.1/coredns_1.12.1_linux_" + arch + ".tgz"
	return []Tool{
		kubernetes("kubernetes-server", arch, []string{"--version"}, "kube-apiserver", "kube-controller-manager", "kube-scheduler"),
		kubernetes("kubernetes-node", arch, []string{"--version"}, "kubelet", "kube-proxy"),
		kubernetes("kubernetes-client", arch, []string{"version", "--client"}, "kubectl"),
		{
			Name: "etcd", Programs: []string{"etcd", "etcdctl"}, LinuxOnly: true,
			Check:    Prints(`etcd Version: 3\.([4-9]|\d\d)\.`, "--version"),
			Conda:    "etcd>=3.4",
			Releases: []release{{url: etcd + "etcd-v3.6.4-linux-" + arch + ".tar.gz", sums: etcd + "SHA256SUMS"}},
		},
		{
			Name: "containerd", Programs: []string{"containerd", "ctr", "containerd-shim-runc-v2"}, LinuxOnly: true,
			Check:    Prints(` v?(1\.[67]|2\.\d+)\.\d`, "--version"),
			Deb:      "containerd",
			Releases: []release{{url: containerd, sums: containerd + ".sha256sum"}},
		},
		{
			Name: "runc", Programs: []string{"runc"}, LinuxOnly: true,
			Check:    Prints(`runc version 1\.[1-9]`, "--version"),
			Deb:      "runc",
			Releases: []release{{url: runc + "runc." + arch, sums: runc + "runc.sha256sum", program: "runc"}},
		},
		{
			Name: "cni", Programs: []string{"bridge", "host-local", "loopback", "portmap"}, Folder: "cni", LinuxOnly: true,
			Check:     Prints(`CNI bridge plugin`),
			Elsewhere: []string{"/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni"},
			Deb:       "containernetworking-plugins",
			Releases:  []release{{url: cni, sums: cni + ".sha256"}},
		},
		{
			// Before 1.8.4 it asks for EndpointSlices in a version that Kubernetes no longer serves.
			Name: "coredns", Programs: []string{"coredns"}, LinuxOnly: true,
			Check:    Prints(`CoreDNS-1\.(8\.[4-9]|9\.|\d\d\.)`, "-version"),
			Conda:    "coredns>=1.8.4",
			Releases: []release{{url: coredns, sums: coredns + ".sha256"}},
		},
		{
			Name: "iptables", LinuxOnly: true,
			Programs: []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"},
			Check:    Prints(`iptables v1\.`, "--version"),
			Deb:      "iptables",
			Launcher: iptablesLauncher,
		},
		Busybox(),
	}
}

func kubernetes(name, arch string, versionArgs []string, programs ...string) Tool {
	t := Tool{Name: name, Programs: programs, LinuxOnly: true, Check: Prints(`v1\.34\.`, versionArgs...), Conda: name + "=1.34"}
	for _, program := range programs {
		url := "https://dl.k8s.io/release/" + kubernetesVersion + "/bin/linux/" + arch + "/" + program
		t.Releases = append(t.Releases, release{url: url, sums: url + ".sha256", program: program})
	}
	return t
}

// iptablesLauncher does the work of Debian's alternatives: it picks the back end that the kernel has.
func iptablesLauncher(program string) string {
	return `for XTABLES_LIBDIR in "$root"/usr/lib/*/xtables; do export XTABLES_LIBDIR; done
if [ -e /proc/net/ip_tables_names ]; then kind=legacy; else kind=nft; fi
exec "$root/usr/sbin/xtables-$kind-multi" ` + program
}
