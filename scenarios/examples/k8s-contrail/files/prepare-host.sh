#!/bin/sh
# prepare-host.sh ADDRESS...: installs the service manager, the CNI plugins and the
# pod network. The addresses are those of the lab's hosts.
set -eu
for program in busybox containerd ctr runc iptables kubelet kubectl; do
	command -v $program >/dev/null || { echo "expected $program on PATH: $PATH" >&2; exit 1; }
done
install -D -m 755 /opt/lab/daemon.sh /usr/local/bin/daemon

# A sandbox host sees the folder of programs, which has the plugins beside bin.
plugins=$(dirname "$(command -v containerd)")/../cni
[ -x "$plugins/bridge" ] || plugins=/opt/cni/bin
[ -x "$plugins/bridge" ] || { echo "expected the CNI plugins in $plugins" >&2; exit 1; }
ln -sfn "$plugins" /opt/lab/cni

# The host at 192.0.2.N has its pods in 10.244.N.0/24.
mkdir -p /opt/lab/net.d
cat >/opt/lab/net.d/pods.conflist <<EOF
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "10.244.${SEATRIAL_ADDRESS##*.}.0/24", "dataDir": "/run/cni-ipam"}}]}
EOF

cat >/etc/rc.local <<EOF
#!/bin/sh
set -e
sh /opt/lab/routes.sh $SEATRIAL_ADDRESS $*
daemon boot
EOF
chmod +x /etc/rc.local
sh /opt/lab/routes.sh "$SEATRIAL_ADDRESS" "$@"
