# The inventory has each role of the underlay as a group.
- name: Give each compute the page that its shop serves
  hosts: compute
  gather_facts: false
  tasks:
    - name: Make the folder
      ansible.builtin.file: {path: /srv/shop, state: directory, mode: "0755"}

    - name: Write the page
      ansible.builtin.copy:
        dest: /srv/shop/index.html
        content: "The shop on {{ inventory_hostname }}\n"
        mode: "0644"
