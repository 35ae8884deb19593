"""The modules that each extra of `pyproject.toml` brings, so that a command can say which one to install."""

from importlib.util import find_spec

from passline import SetupError

_FOR_MODELS = ("jinja2", "onnx", "pycocotools", "sklearn")
EXTRAS = {
    "cluster": ("distributed",),
    "models": _FOR_MODELS,
    "studies": ("jinja2", "matplotlib", "scipy"),
    "tensorrt": ("onnx",),
    "train": (*_FOR_MODELS, "safetensors", "timm", "torch", "torchvision"),
    "web": ("argon2", "fastapi", "itsdangerous", "jinja2", "limits", "matplotlib", "pi_heif", "typst", "uvicorn"),
}


def require(extra: str) -> None:
    if not all(map(find_spec, EXTRAS[extra])):
        raise SetupError(f"this needs more packages. In Passline's source folder, run: pip install '.[{extra}]'")
