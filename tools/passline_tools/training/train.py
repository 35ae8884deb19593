"""From a folder of labelled pictures to a model folder."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

from passline import Model, SetupError

from .crops import Crops
from .dataset import load_dataset
from .fit import fit
from .network import ENCODER, DefaultNetwork
from .package import write_model


def train(source: Path, out: Path, *, minutes: float, seed: int, report: Callable[[float, float], None]) -> Model:
    """Train the default network. `out` must be new or empty, and appears only once the model has been verified."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise SetupError(f"{out} already exists. Choose a new folder, or remove that one")
    data = load_dataset(source)
    torch.manual_seed(seed)
    try:
        network = DefaultNetwork(len(data.classes))
    except (OSError, RuntimeError) as error:
        raise SetupError(f"cannot download timm/{ENCODER} from huggingface.co: {error}") from None

    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as workshop:
        steps = fit(network, Crops(data.train, seed), minutes=minutes, report=report)
        trained_on = {
            "data": source.resolve().name,
            "pictures": len(data.train),
            "encoder": f"timm/{ENCODER}",
            "minutes": minutes,
            "steps": steps,
            "seed": seed,
        }
        draft = Path(workshop, "model")
        draft.mkdir()
        write_model(network, data, trained_on, draft)
        draft.rename(out)
    return Model(path=out)
