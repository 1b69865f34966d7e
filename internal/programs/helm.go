package programs

// Helm returns Helm 4, or the Helm 3 that this machine has. arch is a GOARCH.
func Helm(arch string) Tool {
	archive := "https://get.helm.sh/helm-v4.0.0-linux-" + arch + ".tar.gz"

	return Tool{
		Name: "helm", Programs: []string{"helm"}, LinuxOnly: true,
		Check:    Prints(`v[34]\.\d`, "version", "--short"),
		Conda:    "kubernetes-helm>=4",
		Releases: []release{{url: archive, sums: archive + ".sha256sum"}},
	}
}
