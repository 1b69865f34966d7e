# Deploys Kubernetes with three control hosts and three etcd members on sandbox
# hosts, then grows, upgrades, repairs and breaks it. All of it is real but the
# new release: see files/upgrade.sh.
#
# `seatrial init --example day2` writes this folder, with the files that it shares
# with k8s-contrail. Run it as root:
#
#   seatrial tools     # once: fetches the programs into .tools
#   seatrial run scenario.yaml --keep always
#
# one.yaml then runs a single procedure on the lab.
{% set tools = os_env('SEATRIAL_TOOLS', '.tools') %}
version: 1
name: day2

underlay:
  driver: sandbox
  ssh: {connect_timeout: 10s}
  networks:
    admin: {cidr: 192.0.2.0/24}
  defaults:
    sandbox:
      tools: [{{ tools | tojson }}]
      volumes: [/var/lib/containerd, /var/lib/kubelet]
  hosts:
    - {name: cfg01, roles: [ca]}
    - {name: "ctl[01-03]", roles: [control]}
    - {name: "cmp[001-002]", roles: [compute]}
    - {name: cmp003}
    - {name: "spare[01-04]", roles: [spare]}

kubernetes: {hosts: "role:control", kubeconfig: /etc/kubernetes/admin.conf}

deadline: 30m
defaults: {timeout: 5m}

steps:
  - {description: Deploy, include: deploy.yaml}
  - {description: Add a compute, include: add-compute.yaml, vars: {node: cmp003}}
  - {description: Upgrade, include: upgrade.yaml}
  - {description: Remove a node, include: remove-node.yaml, vars: {node: ctl01}}
  - {description: Lose a node, include: lose-node.yaml, vars: {node: cmp001}}

verify:
  - description: Three control nodes and three computes are Ready
    nodes: {count: 6, include: "role:control or role:compute"}

  - include: parts/etcd-healthy.yaml
    vars: {members: 3}

  - description: The workloads are whole
    workloads: {namespace: shop, names: [deployment/web, daemonset/agent]}

on_failure:
  - description: Collect the daemons' logs
    hosts: all
    when: test -d /var/log/daemons
    cmd: tail -n 100 /var/log/daemons/*.log
