---
galaxy_info:
  author: The bench-site maintainers
  description: Prepare and run benchmark suites, with proof of the device.
  license: unspecified
  min_ansible_version: "2.16"
dependencies: []
