# The cluster of the example k8s-contrail. Yours may come from a playbook instead.
steps:
  - description: Upload the scripts
    hosts: all
    upload: {local_path: files, local_filename: "*", remote_path: /opt/lab}

  - include: kubernetes.yaml

  - description: Wait for the nodes
    nodes: {include: all}
