"""The parts of speed.py."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests"))  # for their tiny models, videos and Ray cluster
