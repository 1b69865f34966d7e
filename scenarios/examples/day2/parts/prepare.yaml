# Gives the hosts in `targets` a container runtime and a certificate. Their keys never leave them.
steps:
  - description: Upload the scripts
    hosts: {{ targets | tojson }}
    upload: {local_path: ../files, local_filename: "*", remote_path: /opt/lab}

  - description: Ask the authority for the masters
    hosts: "role:ca"
    cmd: cat /opt/lab/masters
    capture: MASTERS

  - description: Set up the network
    hosts: {{ targets | tojson }}
    cmd: sh /opt/lab/prepare-host.sh $(cut -d ' ' -f 1 /etc/hosts) && sh /opt/lab/set-masters.sh $MASTERS

  - description: Start containerd
    hosts: {{ targets | tojson }}
    cmd: daemon start containerd --config /opt/lab/containerd.toml

  - description: Request a certificate
    hosts: {{ targets | tojson }}
    cmd: sh /opt/lab/pki.sh request
    capture: REQUESTS

  - description: Sign the requests
    hosts: "role:ca"
    cmd: sh /opt/lab/pki.sh sign
    capture: CERTIFICATES

  - description: Install the certificate
    hosts: {{ targets | tojson }}
    cmd: sh /opt/lab/pki.sh install

  - description: Build the image from busybox
    hosts: {{ targets | tojson }}
    cmd: sh /opt/lab/build-image.sh localhost/busybox:1
    retry: {count: 3}
