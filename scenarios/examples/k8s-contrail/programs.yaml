# Copies the programs to the hosts whose image does not have them.
{% from 'settings.j2' import tools with context %}
{% set programs = {
  'all': ['busybox', 'containerd', 'containerd-shim-runc-v2', 'ctr', 'runc', 'kubectl', 'kube-proxy', 'kubelet'],
  'role:control': ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'],
} %}
steps:
  - description: Upload the CNI plugins
    hosts: all
    upload: {local_path: {{ (tools ~ '/cni') | tojson }}, local_filename: "*", remote_path: /opt/cni/bin, sudo: true}
{% for hosts, names in programs.items() %}{% for name in names %}
  - description: Upload {{ name }}
    hosts: {{ hosts | tojson }}
    upload: {local_path: {{ (tools ~ '/bin/' ~ name) | tojson }}, remote_path: /usr/local/bin/, sudo: true}
{% endfor %}{% endfor %}
