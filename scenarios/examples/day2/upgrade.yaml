# Upgrades the computes and then the control nodes, one at a time. A node that
# fails stays cordoned, and the nodes after it are not touched. A monitor asks the API all the while.
#
#   node      the one host to upgrade (all)
#   command   what upgrades a host (the stand-in files/upgrade.sh)
{% from 'parts/common.yaml' import role_of with context %}
steps:
{% for role in ([role_of(node)] if node is defined else ['compute', 'control']) %}
  - description: Upgrade the {{ role }} nodes
    rolling: {hosts: {{ node | default('role:' ~ role) | tojson }}, batch: 1}
    during:
      # A client tries the masters in turn, and takes some seconds to give up on one that is rebooting.
      - description: The API answers
        hosts: "role:ca"
        http: {url: "https://kubernetes:6443/livez", insecure: true}
        every: 500ms
        max_outage: 1m
    steps:
{% if role == 'control' %}
      # The reboot takes a member away, so none may be missing already.
      - include: parts/etcd-healthy.yaml
        vars: {targets: "${SEATRIAL_BATCH}"}
{% endif %}
      - node: cordon
      - node: drain
      - description: Install the new release
        cmd: {{ command | default('sh /opt/lab/upgrade.sh 2') | tojson }}
      - reboot: true
      - include: parts/back.yaml
        vars: {targets: "${SEATRIAL_BATCH}", role: {{ role }}}
      - node: uncordon
      - description: Wait until the workloads are whole
        workloads: {namespace: shop}
{% endfor %}
