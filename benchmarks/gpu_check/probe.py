"""Prints, as JSON, where this Python's PyTorch is and which GPUs it sees."""

import importlib.metadata
import importlib.util
import json
import platform
import shutil
import subprocess
from pathlib import Path

import torch


def library_folders() -> list[str]:
    """Where this process found LibTorch and the NVIDIA libraries that nlptrain links too."""
    names = ("libtorch_cpu.", "libcudart.", "libcublasLt.", "libnccl.")
    mappings = Path("/proc/self/maps").read_text(encoding="utf-8").splitlines()
    loaded = {Path(mapping.split(maxsplit=5)[-1]) for mapping in mappings}
    folders = (str(path.parent) for name in names for path in loaded if path.name.startswith(name))
    return list(dict.fromkeys(folders))


def driver_version() -> str:
    if not shutil.which("nvidia-smi"):
        return "none"
    command = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader", "--id=0"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def main() -> None:
    gpus = [torch.cuda.get_device_properties(at) for at in range(torch.cuda.device_count())]
    has_transformers = importlib.util.find_spec("transformers") is not None
    nccl = torch.cuda.nccl.version() if torch.version.cuda else ["none"]
    versions = {
        "torch": str(torch.__version__),
        "cuda": torch.version.cuda or "none",
        "nccl": ".".join(map(str, nccl)),
        "driver": driver_version(),
        "transformers": importlib.metadata.version("transformers") if has_transformers else "none",
        "python": platform.python_version(),
    }
    found = {
        "library_folders": library_folders(),
        "cards": [f"{gpu.name} ({gpu.total_memory >> 30} GiB)" for gpu in gpus],
        "versions": versions,
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main()
