# Three sandbox hosts on this machine. They see the folder of programs as it is.
{% from 'settings.j2' import tools with context %}
driver: sandbox
networks:
  admin: {cidr: 192.0.2.0/24}
defaults:
  sandbox:
    tools: [{{ tools | tojson }}]
    volumes: [/var/lib/containerd, /var/lib/kubelet]
hosts:
  - {name: ctl01, roles: [control]}
  - {name: "cmp[001-002]", roles: [compute]}
