---
- name: Destroy
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: End the scenario's lab hosts
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -m
          - lab
          - down
          - "{{ molecule_ephemeral_directory }}/lab"
        chdir: "{{ playbook_dir }}/../../tests"
      changed_when: true

    - name: Forget what the controller downloaded
      ansible.builtin.file:
        path: "{{ molecule_ephemeral_directory }}/cache"
        state: absent
