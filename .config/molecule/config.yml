---
# The base of every scenario. A scenario names its hosts in lab.yml: see docs/testing.md.
ansible:
  cfg:
    defaults:
      host_key_checking: true
      inject_facts_as_vars: false
      interpreter_python: auto_silent
    ssh_connection:
      pipelining: true
  env:
    XDG_CACHE_HOME: ${MOLECULE_EPHEMERAL_DIRECTORY}/cache
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_EPHEMERAL_DIRECTORY}/lab/inventory.yml
  playbooks:
    create: ${MOLECULE_PROJECT_DIRECTORY}/.config/molecule/create.yml
    destroy: ${MOLECULE_PROJECT_DIRECTORY}/.config/molecule/destroy.yml
prerun: false
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify, destroy]
verifier:
  name: testinfra
  options:
    ansible-inventory: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/inventory.yml
    hosts: ansible://gpu
