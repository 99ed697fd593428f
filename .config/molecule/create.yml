---
- name: Create
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Start the scenario's lab hosts
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -m
          - lab
          - detach
          - "{{ molecule_scenario_directory }}/lab.yml"
          - "{{ molecule_ephemeral_directory }}/lab"
        chdir: "{{ playbook_dir }}/../../tests"
      changed_when: true
