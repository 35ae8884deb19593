"""`inspect model teach` beside anomalib's PatchCore, with the same backbone and the same good pictures.

It needs `pip install anomalib`. PatchCore's time to teach grows with the square of the number of pictures, and is hours
for all of magnetic-tile on two cores, so `--good` takes only some.
"""

import argparse
import csv
import os
import shutil
import tempfile
import time
from pathlib import Path

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")
os.environ["THP_MEM_ALLOC_ENABLE"] = (
    "1"  # without huge pages, the coreset is over twice as slow and can fill the memory
)

import cv2
import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from passline import Image, Model, read_frame
from passline_plugins.anomaly import anomaly, anomaly_score
from passline_tools.training.teaching.network import BACKBONE
from passline_tools.training.teaching.teach import teach

from anomalib.models import Patchcore  # isort: skip - after Passline has switched off the runtimes' telemetry
from timing import data_set, race  # isort: skip


def read(path):
    return Image.of(read_frame(path))


def is_bad(picture):
    return bool(cv2.imread(str(picture.parent.with_name("masks") / f"{picture.stem}.png"), 0).any())


def good_pictures(root):
    """One of each physical part first, as on a first day."""
    with (root / "parts.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
    by_part = {}
    for row in np.random.default_rng(0).permutation(rows):
        if not is_bad(picture := root / "train/images" / row["image"]):
            by_part.setdefault(row["part"], []).append(picture)
    ranked = sorted((rank, order, each) for order, own in enumerate(by_part.values()) for rank, each in enumerate(own))
    return [picture for *_, picture in ranked]


@torch.no_grad()
def taught_patchcore(pictures, coreset):
    """Its own transform, network and coreset. Lightning's loop around them is left out, which only saves it time."""
    torch.manual_seed(0)
    whole = Patchcore(backbone=BACKBONE, layers=("layer2", "layer3"))

    def tensor(image):
        return whole.pre_processor.transform(torch.tensor(image.rgb).permute(2, 0, 1)[None] / 255)

    whole.model.train().feature_extractor.eval()
    for start in range(0, len(pictures), 32):
        whole.model(torch.cat([tensor(read(path)) for path in pictures[start : start + 32]]))
    whole.model.subsample_embedding(coreset)
    whole.model.eval()
    return whole.model, torch.no_grad()(lambda image: whole.model(tensor(image)).pred_score.item())


def compare(name, most, coreset, scratch):
    every = good_pictures(data_set(name))
    good = every[:most]
    (scratch / "good").mkdir()
    for picture in good:
        shutil.copy(picture, scratch / "good")
    start = time.perf_counter()
    teach(scratch / "good", scratch / "model", read, false_rejects=0.05, side=256, say=lambda _: None)
    teaching = {"Passline": time.perf_counter() - start}
    contenders = {"Passline": lambda image: anomaly_score(anomaly(image, model=model)).value}
    if coreset:
        start = time.perf_counter()
        patchcore, contenders["PatchCore"] = taught_patchcore(good, coreset)
        teaching["PatchCore"] = time.perf_counter() - start

    pictures = sorted(data_set(f"{name}/val/images").iterdir())
    images, bad = list(map(read, pictures)), np.array(list(map(is_bad, pictures)))
    with Model(path=scratch / "model").open() as model:
        scores = {who: np.array(list(map(score, images))) for who, score in contenders.items()}
        times = race(contenders, images[:: len(images) // 8], 3)
        print(f"{name}: taught on {len(good)}; {bad.sum()} bad and {(~bad).sum()} good to judge, on {model.in_use}")
    for who in contenders:
        auroc, each = roc_auc_score(bad, scores[who]), 1000 * np.median(times[who])
        print(f"  {who:9}  AUROC {auroc:.3f}  {each:6.1f} ms a picture  {teaching[who]:6.1f} s to teach")
    if coreset and len(good) < len(every):
        # Its time for a picture depends only on the size of its memory, so that can be timed without choosing one.
        bank = patchcore.memory_bank
        patchcore.memory_bank = bank[torch.arange(len(bank) * len(every) // len(good)) % len(bank)]
        each = 1000 * np.median(race({"": contenders["PatchCore"]}, images[:3], 1)[""])
        print(f"  PatchCore with a memory as large as all {len(every)} good pictures give: {each:.0f} ms a picture")
    found = scores["Passline"] > 100
    print(f"  At its threshold, Passline rejects {found[~bad].sum()} good parts and passes {(~found[bad]).sum()} bad")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["magnetic-tile", "ball-screw"])
    parser.add_argument("--good", type=int, default=40, help="the most pictures to teach on")
    parser.add_argument("--coreset", type=float, default=0.1, help="PatchCore's share of patches; 0 leaves it out")
    options = parser.parse_args()
    for name in options.sets:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, options.good, options.coreset, Path(folder))
