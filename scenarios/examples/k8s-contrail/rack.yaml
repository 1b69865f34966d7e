# A VM for the control plane, and a physical compute on the same bridge. Put in your
# own bridge, addresses and BMC; all hosts must be in one /24.
#
# The machine keeps its OS, which has sudo and iptables, and takes SEATRIAL_KEY for the
# user lab. The steps install programs on it and replace its /etc/rc.local.
ssh: {user: lab, key: {{ os_env('SEATRIAL_KEY', 'id_ed25519') | tojson }}}
networks:
  rack: {cidr: 192.0.2.0/24, bridge: rack}
hosts:
  - name: ctl01
    roles: [control]
    driver: libvirt
    address: 192.0.2.10
    image: {{ os_env('SEATRIAL_IMAGE', 'guest.qcow2') | tojson }}
    cpus: 2
    memory: 3GiB
    disk: 8GiB
    libvirt: {virt: qemu}   # emulation works anywhere; kvm is far faster
  - name: cmp001
    roles: [compute]
    driver: baremetal
    address: 192.0.2.11
    bmc: {url: "ipmi://203.0.113.11", user: operator, password: {env: BMC_PASSWORD}}
