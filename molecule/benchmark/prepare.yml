---
- name: Prepare
  hosts: gpu
  gather_facts: false
  tasks:
    - name: Build the stand-in TensorFlow and source
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, benchmark_kit.downloads, "{{ lab_mirror_folder }}"]
        chdir: "{{ playbook_dir }}/../../tests"
      delegate_to: localhost
      vars:
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
      changed_when: true

    - name: Put the wheels on the host
      ansible.builtin.copy:
        src: "{{ lab_mirror_folder }}/wheels"
        dest: /home/admin/
        mode: "0644"
        directory_mode: "0755"
