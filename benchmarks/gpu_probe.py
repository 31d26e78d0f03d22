"""Prints, as JSON, where this Python's PyTorch is and which GPUs it sees."""

import importlib.metadata
import importlib.util
import json
import platform
from pathlib import Path

import torch


def main() -> None:
    gpus = [torch.cuda.get_device_properties(at) for at in range(torch.cuda.device_count())]
    has_transformers = importlib.util.find_spec("transformers") is not None
    nccl = torch.cuda.nccl.version() if torch.version.cuda else ["none"]
    facts = {
        "GPUs": ", ".join(f"{gpu.name} ({gpu.total_memory >> 30} GiB)" for gpu in gpus) or "none",
        "PyTorch": str(torch.__version__),
        "PyTorch's CUDA": torch.version.cuda or "none",
        "NCCL": ".".join(map(str, nccl)),
        "transformers": importlib.metadata.version("transformers") if has_transformers else "none",
        "Python": platform.python_version(),
    }
    found = {
        "torch_dir": str(Path(torch.__file__).parent),
        "architectures": [f"{gpu.major}{gpu.minor}" for gpu in gpus],
        "has_transformers": has_transformers,
        "facts": facts,
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main()
