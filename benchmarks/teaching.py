"""`inspect model teach` beside anomalib's PatchCore, with the same backbone and the same good pictures.

It needs `pip install anomalib`. PatchCore's time to teach grows with the square of the number of pictures, and is hours
for all of magnetic-tile on two cores, so `--good` takes only some. Times are the processor's, on one thread.
"""

import argparse
import csv
import os
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")
# Without huge pages, the coreset is over twice as slow and can fill the memory.
os.environ["THP_MEM_ALLOC_ENABLE"] = "1"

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
def taught_patchcore(pictures):
    """Its own transform, network and coreset. Lightning's loop around them is left out, which only saves it time."""
    torch.manual_seed(0)
    whole = Patchcore(backbone=BACKBONE, layers=("layer2", "layer3"))

    def tensor(image):
        return whole.pre_processor.transform(torch.tensor(image.rgb).permute(2, 0, 1)[None] / 255)

    whole.model.train().feature_extractor.eval()
    for start in range(0, len(pictures), 32):
        whole.model(torch.cat([tensor(read(path)) for path in pictures[start : start + 32]]))
    whole.model.subsample_embedding(whole.coreset_sampling_ratio)
    whole.model.eval()
    return whole.model, torch.no_grad()(lambda image: whole.model(tensor(image)).pred_score.item())


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def taught_passline(pictures, folder):
    (folder / "good").mkdir(parents=True)
    for picture in pictures:
        shutil.copy(picture, folder / "good")
    teach(folder / "good", folder / "model", read, false_rejects=0.05, side=256, say=lambda _: None)
    return folder / "model"


def compare(name, most, scratch, stack):
    every, contenders, teaching = good_pictures(data_set(name)), {}, {}
    good = every[:most]
    (patchcore, contenders["PatchCore"]), teaching["PatchCore"] = timed(taught_patchcore, good)
    for pictures in (good, every):
        folder, seconds = timed(taught_passline, pictures, scratch / str(len(contenders)))
        for precision in ("auto", "f32") if pictures is good else ["auto"]:
            model = stack.enter_context(Model(path=folder, precision=precision, threads=1).open())
            who = f"Passline on {len(pictures)}, {model.in_use}"
            contenders[who] = lambda image, model=model: anomaly_score(anomaly(image, model=model)).value
            teaching[who] = seconds

    pictures = sorted(data_set(f"{name}/val/images").iterdir())
    images, bad = list(map(read, pictures)), np.array(list(map(is_bad, pictures)))
    some = images[:: len(images) // 8]
    times = race(contenders, some, 3, time.process_time)
    print(f"{name}: PatchCore is taught on {len(good)}. {bad.sum()} bad and {(~bad).sum()} good parts are judged")
    for who, score in contenders.items():
        scores, speed = np.array(list(map(score, images))), np.median(times["PatchCore"].sum(1) / times[who].sum(1))
        wrong = f"fails {np.sum(scores[~bad] > 100)} good, passes {np.sum(scores[bad] <= 100)} bad"
        print(
            f"  {who:32} AUROC {roc_auc_score(bad, scores):.3f}  {1000 * times[who].mean():5.1f} ms, {speed:.1f}x  "
            f"{teaching[who]:5.1f} s to teach  {'' if who == 'PatchCore' else wrong}"
        )
    # Its time for a picture depends only on the size of its memory, so that can be timed without choosing one.
    bank = patchcore.memory_bank
    patchcore.memory_bank = bank[torch.arange(len(bank) * len(every) // len(good)) % len(bank)]
    each = 1000 * race({"": contenders["PatchCore"]}, some[:3], 1, time.process_time)[""].mean()
    print(f"  PatchCore with a memory as large as all {len(every)} good pictures give: {each:.0f} ms", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["magnetic-tile", "ball-screw"])
    parser.add_argument("--good", type=int, default=64, help="the most pictures to teach both on")
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    for name in options.sets:
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            compare(name, options.good, Path(folder), stack)
