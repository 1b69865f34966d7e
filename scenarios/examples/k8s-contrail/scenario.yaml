# Deploys etcd, containerd, Kubernetes and CoreDNS over SSH, then verifies the cluster.
# Those are real. Contrail is a stand-in: see files/contrail-status.sh.
#
# The same steps and checks run on three underlays:
#
#   seatrial tools                              # once: fetches the programs into .tools
#   seatrial run scenario.yaml                  # sandbox.yaml; needs root
#   seatrial run scenario.yaml --var on=vms     # vms.yaml
#   seatrial run scenario.yaml --var on=rack    # rack.yaml
#
{% from 'settings.j2' import on, minutes, reply, watch with context %}
version: 1
name: k8s-contrail
underlay: {{ on }}.yaml

# The checks reach the API through the first of these hosts that answers.
kubernetes: {hosts: all, kubeconfig: /etc/kubernetes/admin.conf, sudo: true}

deadline: {{ 4 * minutes }}m
defaults: {timeout: {{ minutes }}m, sudo: true}

steps:
{% if on != 'sandbox' %}
  - description: Install the programs
    when: "! command -v kubelet"
    include: programs.j2
{% endif %}

  - description: Upload the scripts and manifests
    hosts: all
    upload: {local_path: files, local_filename: "*", remote_path: /opt/lab, sudo: true}

  - include: kubernetes.yaml

  # The stand-in has no such module, so this fails. The run goes on and
  # reports the step as tolerated.
  - description: Load the vRouter kernel module
    hosts: "role:compute"
    cmd: busybox modprobe vrouter
    skip_fail: true

  - description: Deploy the Contrail stand-in
    node_name: ctl01
    cmd: kubectl apply --validate=false -f /opt/lab/contrail.yaml
    retry: {count: 3, delay: 10}

  - description: Deploy a web server, and a Job that calls it
    node_name: ctl01
    cmd: kubectl apply --validate=false -f /opt/lab/web.yaml
    retry: {count: 3, delay: 10}

{% if on == 'vms' %}
  # Only a lab of VMs can be saved. After an edit below, `run --reuse` starts here.
  - checkpoint: deployed
{% endif %}

verify:
  - description: All nodes are Ready
    nodes: {include: all}

  - description: Each compute has a vRouter pod
    pods: {namespace: contrail, selector: app=contrail-vrouter, one_on: "role:compute", max_restarts: 0}

  - description: The web server is rolled out and answered through its Service
    workloads: {namespace: default, names: [deployment/web, job/call-web]}

  - description: CoreDNS is available
    objects: {kind: Deployment, namespace: kube-system, name: coredns, condition: Available, expect: self.status.readyReplicas == 1}

  - description: The Contrail controller (a stand-in) is healthy
    contrail:
      pods: {namespace: contrail, selector: app=contrail-controller, one_on: "role:control"}
      require: [contrail-api, contrail-control, contrail-schema]

  - description: The vRouter agents (stand-ins) are healthy
    contrail:
      pods: {namespace: contrail, selector: app=contrail-vrouter, one_on: "role:compute"}
      require: [contrail-vrouter-agent]

  # The checks above read status words. These two move packets.
  - description: The hosts reach each other at the full MTU
    hosts: all
    traffic: {between: hosts, sudo: true, reply_timeout: {{ reply }}s}

  - description: Pods reach each other by address, Service, NodePort and name
    hosts: all
    traffic:
      between: pods
      via: [pod, service, nodeport, dns]
      image: localhost/busybox:1
      reply_timeout: {{ reply }}s

  - description: Nothing has crashed
    hosts: all
    crashes:
      stable_for: {{ watch }}s
      sudo: true
{% if on == 'sandbox' %}
      kinds: [containers, cores]   # a sandbox host has no systemd, and no kernel of its own
{% endif %}

on_failure:
  - description: Collect the daemons' logs
    hosts: all
    cmd: tail -n 200 /var/log/daemons/*.log

  - description: List the cluster's objects and events
    node_name: ctl01
    cmd: kubectl get nodes,pods,events --all-namespaces --output wide --request-timeout 10s

# `seatrial prove scenario.yaml` makes each of these in turn, and sees that verify fails.
faults:
  - description: cmp002 loses its routes to the other nodes' pods
    node_name: cmp002
    cmd: for pods in $(busybox ip route | busybox awk '/^10\.244\..* via / {print $1}'); do busybox ip route del "$pods"; done
  - {description: The CoreDNS pod crashes, node_name: ctl01, fault: {kill: coredns}}
  - {description: kube-proxy hangs on cmp001, node_name: cmp001, fault: {pause: kube-proxy}}
  - {description: cmp001 is cut off from the other hosts, node_name: cmp001, fault: {partition: all}}
  - {description: cmp001 loses packets above 1280 bytes, node_name: cmp001, fault: {mtu: 1280}}
  - {description: cmp001 dies unannounced, node_name: cmp001, fault: die}
