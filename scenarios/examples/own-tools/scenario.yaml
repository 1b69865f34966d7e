# Runs a playbook, a Helm chart and a pytest suite from this machine, against a
# Kubernetes cluster on three sandbox hosts. None of them knows of seatrial.
#
# It needs root, and ansible-playbook, helm, kubectl, pytest and ssh on PATH.
#
#   seatrial tools                 # once: fetches the cluster's programs into .tools
#   seatrial run scenario.yaml
#
version: 1
name: own-tools
underlay: sandbox.yaml

# This is the cluster that KUBECONFIG leads to. Only the lab's hosts have a route to it.
kubernetes: {hosts: "role:control", sudo: true}

defaults: {timeout: 5m}

steps:
  - description: Deploy Kubernetes
    include: cluster.yaml

  - description: Configure the hosts
    local: ansible-playbook site.yml

  - description: Install the shop
    local: helm upgrade --install shop ./chart --wait --timeout 4m

verify:
  - description: The shop has a pod on each compute
    pods: {namespace: default, selector: app=shop, one_on: "role:compute"}

  - description: The shop passes its suite
    local: pytest --junitxml="$SEATRIAL_ARTIFACTS/report.xml" tests
    junit: {path: $SEATRIAL_ARTIFACTS/report.xml, min: 4}

on_failure:
  - description: List the cluster's objects and events
    local: kubectl get pods,events --output wide --request-timeout 10s
