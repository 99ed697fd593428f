"""The stand-in wheel's `tensorflow`. As the real one, it opens GPUs only if its CUDA libraries were installed."""

import importlib.util
import os
import subprocess
import sys

__version__ = "2.20.0"


def open_gpus():
    if not importlib.util.find_spec("nvidia_cudnn_cu12"):
        print("W0000 gpu_device.cc:2342] Cannot dlopen some GPU libraries.", file=sys.stderr)
        return []
    query = ["nvidia-smi", "--query-gpu=index,uuid,pci.bus_id,name", "--format=csv,noheader"]
    rows = [line.split(", ") for line in subprocess.check_output(query, text=True).splitlines()]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None:
        rows = [row for name in visible.split(",") for row in rows if name in row[:2]]
    for number, (_, _, bus_id, name) in enumerate(rows):
        if os.environ.get("TF_CPP_MIN_LOG_LEVEL", "0") == "0":
            print(
                f"I0000 gpu_device.cc:2020] Created device /job:localhost/replica:0/task:0/device:GPU:{number} with "
                f"22000 MB memory:  -> device: {number}, name: {name}, pci bus id: {bus_id[4:].lower()}, "
                "compute capability: 8.6",
                file=sys.stderr,
            )
    return rows
