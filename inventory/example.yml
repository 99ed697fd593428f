---
# An example fleet. It is never picked up by itself: copy what you need to inventory/hosts.yml.
gpu:
  children:
    desktops:
      hosts:
        # Nothing to set: the driver fits the card, and changes at a reboot that the owner chooses.
        rtx-desktop:

    trainers:
      hosts:
        h100-[1:4]:  # With NVSwitches, Fabric Manager comes along.
      vars:
        ansible_user: admin
        nvidia_driver_version: "580"
        nvidia_driver_mirror: https://mirror.example.org/nvidia
        benchmark_suites: [quick, tf_cnn]

    # An RTX 2080 Ti on Ubuntu 18.04, from a runfile on the controller with its .sha256sum beside it.
    reference:
      hosts:
        turing-host:
          nvidia_driver_runfile: files/NVIDIA-Linux-x86_64-418.43.run

    measured_only:
      hosts:
        # Its driver is left alone.
        rx580-host:
          gpu_stack: none
