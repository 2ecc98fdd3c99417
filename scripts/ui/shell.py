"""Commands for the user to copy, written for the shell of this system."""

import shlex
import shutil
import sys
from pathlib import Path

import mslex


def command_line(program: str, *arguments: str) -> str:
    """`program` is named by its path if it lies beside the running one, and the shell lacks it."""
    running = Path(sys.argv[0])
    if running.stem == "gridplay" and not shutil.which(program):
        program = str(running.with_name(program))
    return (mslex if sys.platform == "win32" else shlex).join([program, *arguments])
