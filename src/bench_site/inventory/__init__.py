"""Work out the hosts of a run before Ansible is started, with Ansible's own code, and refuse what it would let pass."""
