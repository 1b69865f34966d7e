network:
  version: 2
  ethernets:
    admin: {match: {macaddress: 3C:FD:FE:00:00:01}, set-name: eno1, auth: {password: hunter2}}
    ens1f0: {match: {macaddress: 3c:fd:fe:00:00:02}}
    ens1f1: {match: {macaddress: 3c:fd:fe:00:00:03}}
  bonds:
    bond0: {interfaces: [ens1f0, ens1f1], mtu: 9000, parameters: {mode: 802.3ad}}
  vlans:
    bond0.100:
      id: 100
      link: bond0
      mtu: 8000
      addresses:
        - 198.51.100.21/25: {label: data}
  bridges:
    br-admin: {interfaces: [admin], addresses: [192.0.2.21/24], gateway4: 192.0.2.1}
