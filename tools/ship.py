"""Make a run its game's `pretrained` policy: its config, and its checkpoint's weights alone.

gridplay train snake --preset pretrained --out runs/snake && python tools/ship.py runs/snake
"""

import sys
from pathlib import Path

from gridplay.policies.networks.checkpoint import Checkpoint
from gridplay.policies.registry import pretrained_folder
from gridplay.policies.run_files import CHECKPOINT, CONFIG
from gridplay.trainers.config import read_config

for run in map(Path, sys.argv[1:]):
    config, checkpoint = read_config(run, trust=False), Checkpoint.load(run / CHECKPOINT)
    folder = pretrained_folder(config.task.name, config.task.options)
    folder.mkdir(exist_ok=True)
    checkpoint.for_playing().save(folder / CHECKPOINT)
    (folder / CONFIG).write_text(config.to_toml(), "utf-8")
    print(f"{folder}: {checkpoint.progress}")
