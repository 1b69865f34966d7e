# Two VMs. SEATRIAL_IMAGE names a Linux image with cloud-init, sudo and iptables.
driver: libvirt
ssh: {user: lab}
networks:
  admin: {cidr: 192.0.2.0/24, mode: isolated}
defaults:
  image: {{ os_env('SEATRIAL_IMAGE', 'guest.qcow2') | tojson }}
  disk: 8GiB
  libvirt: {virt: qemu}   # emulation works anywhere; kvm is far faster
hosts:
  - {name: ctl01, roles: [control], cpus: 2, memory: 3GiB}
  - {name: cmp001, roles: [compute], cpus: 1, memory: 1536MiB}
