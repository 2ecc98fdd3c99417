"""Make a run its game's `pretrained` policy: its config, and its checkpoint's weights alone.

gridplay train snake --preset pretrained --out runs/snake && python tools/ship.py runs/snake
"""

import shutil
import sys

import gridplay
from gridplay.policies.registry import pretrained_folder

for run in map(gridplay.open_run, sys.argv[1:]):
    shipped = gridplay.Run(pretrained_folder(run.config["game"], run.config["env"]))
    shipped.path.mkdir(exist_ok=True)
    run.read_checkpoint().for_playing().save(shipped.checkpoint_file())
    shutil.copy(run.config_file, shipped.path)
    print(f"{shipped.path}: {run.progress}")
