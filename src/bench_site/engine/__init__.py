"""Run the collection's playbooks, each host on the ansible-core that can manage it."""
