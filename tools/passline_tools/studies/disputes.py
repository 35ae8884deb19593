"""Results that a manager disputed, as pictures to train on."""

import json
import re
from collections import Counter
from pathlib import Path

from passline import InspectionError
from passline_plugins.records.pictures import Original
from passline_plugins.records.record import Query
from passline_plugins.records.store import Store

from .parts import quality_of

NO_SHAPES: dict[str, object] = {"version": "5.0.0", "flags": {}, "shapes": [], "imageData": None}


def export(store: Store, query: Query, folder: Path) -> tuple[Counter[str], list[str]]:
    """How many parts went into each folder inside `folder`, and which have no pictures.

    A good part gets a Labelme file with no shapes. The others get none, so training stops until they are outlined.
    """
    counts, missing = Counter[str](), []
    for record in store.each(query.but(review="disputed")):
        try:
            frames = store.frames(record.id)
        except InspectionError:
            frames = {}
        if not frames:
            missing.append(record.serial or record.part)
            continue
        quality = quality_of(record) or "unknown"
        counts[quality] += 1
        (folder / quality).mkdir(parents=True, exist_ok=True)
        stem = re.sub(r"[^\w-]", "-", record.serial or record.part, flags=re.ASCII)[:60]
        for view, frame in frames.items():
            file = folder / quality / f"{stem}-{record.id}{view and '_'}{view.replace('/', '-')}.png"
            file.write_bytes(Original.of(frame).data)
            if quality == "good":
                size = {"imageHeight": frame.pixels.shape[0], "imageWidth": frame.pixels.shape[1]}
                file.with_suffix(".json").write_text(json.dumps({**NO_SHAPES, "imagePath": file.name, **size}))
    return counts, missing
