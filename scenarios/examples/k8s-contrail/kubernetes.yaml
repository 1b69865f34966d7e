# A small cluster for a private network: one API server, one token for all its
# clients, and kubelets that ask for none. `daemon` is files/daemon.sh.
{% set token = os_env('CLUSTER_TOKEN', 'for-the-sandbox-only') %}
{% from 'settings.j2' import grace, minutes with context %}
{% set addresses = config.underlay.ssh | map(attribute='host') | join(' ') %}
{% set control = config.underlay.ssh | selectattr('node_name', 'eq', 'ctl01') | first %}
steps:
  - description: Prepare the hosts
    hosts: all
    cmd: sh /opt/lab/prepare-host.sh {{ addresses }}

  - description: Start containerd
    hosts: all
    cmd: daemon start containerd --config /opt/lab/containerd.toml

  - description: Start etcd
    node_name: ctl01
    cmd: >-
      daemon start etcd --data-dir /var/lib/etcd
      --listen-client-urls http://127.0.0.1:2379
      --advertise-client-urls http://127.0.0.1:2379

  - description: Wait for etcd
    node_name: ctl01
    http: {url: "http://127.0.0.1:2379/health"}

  - description: Write the credentials
    hosts: all
    cmd: sh /opt/lab/write-credentials.sh {{ control.host }}
    env: {CLUSTER_TOKEN: {{ token | tojson }}}

  # The API server makes its own certificate, whose key also signs service accounts' tokens.
  - description: Start the API server
    node_name: ctl01
    cmd: >-
      daemon start kube-apiserver --etcd-servers http://127.0.0.1:2379
      --advertise-address "$SEATRIAL_ADDRESS"
      --cert-dir /etc/kubernetes/pki
      --token-auth-file /etc/kubernetes/tokens.csv
      --authorization-mode RBAC
      --service-cluster-ip-range 10.96.0.0/16
      --service-account-issuer https://kubernetes.default.svc
      --service-account-key-file /etc/kubernetes/pki/apiserver.key
      --service-account-signing-key-file /etc/kubernetes/pki/apiserver.key
      --kubelet-preferred-address-types InternalIP

  # The first try comes too early.
  - description: Ask the API server whether it is ready
    node_name: ctl01
    cmd: kubectl get --raw /readyz --request-timeout 10s
    retry: {for: {{ minutes }}m, delay: {{ grace | int // 30 + 2 }}}

  - description: Start the controller manager and the scheduler
    node_name: ctl01
    cmd: |
      set -e
      daemon start kube-controller-manager --kubeconfig /etc/kubernetes/admin.conf \
        --leader-elect=false --root-ca-file /etc/kubernetes/pki/apiserver.crt \
        --service-account-private-key-file /etc/kubernetes/pki/apiserver.key \
        --node-monitor-period 1s --node-monitor-grace-period {{ grace }}s
      daemon start kube-scheduler --kubeconfig /etc/kubernetes/admin.conf --leader-elect=false

  - description: Read the API server's certificate
    node_name: ctl01
    cmd: base64 -w 0 /etc/kubernetes/pki/apiserver.crt
    capture: API_CERTIFICATE

  - description: Trust it on the computes
    hosts: "role:compute"
    cmd: echo "$API_CERTIFICATE" | base64 -d >/etc/kubernetes/pki/apiserver.crt

  - description: Build the images from busybox
    hosts: all
    cmd: |
      set -e
      sh /opt/lab/build-image.sh localhost/busybox:1
      sh /opt/lab/build-image.sh localhost/contrail-stand-in:1 /opt/lab/contrail-*.sh

{% for role in ['control', 'compute'] %}
  - description: Start the kubelet on the {{ role }} hosts
    hosts: "role:{{ role }}"
    cmd: >-
      daemon start kubelet --config /opt/lab/kubelet.yaml --kubeconfig /etc/kubernetes/admin.conf
      --hostname-override "$SEATRIAL_HOST" --node-ip "$SEATRIAL_ADDRESS" --node-labels role={{ role }}
      --cluster-dns 10.96.0.10 --cluster-domain cluster.local
{% endfor %}

  # The zeros leave alone what a sandbox host shares with its machine.
  - description: Start kube-proxy
    hosts: all
    cmd: >-
      daemon start kube-proxy --kubeconfig /etc/kubernetes/admin.conf
      --hostname-override "$SEATRIAL_HOST" --bind-address "$SEATRIAL_ADDRESS" --masquerade-all
      --conntrack-max-per-core 0 --oom-score-adj 0

  # To validate, kubectl would fetch the API's whole schema, which is too much for an emulated CPU.
  - description: Deploy CoreDNS
    node_name: ctl01
    cmd: |
      set -e
      program=$(command -v coredns) || { echo "coredns is not on PATH; run seatrial tools again"; exit 1; }
      ln -sf "$program" /opt/lab/coredns
      kubectl apply --validate=false -f /opt/lab/coredns.yaml
    retry: {count: 3, delay: 10}
