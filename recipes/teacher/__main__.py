"""`python -m recipes.teacher learn WORK`, and then `label WORK`."""

import sys
from pathlib import Path

from recipes.teacher.labelling import label
from recipes.teacher.learning import learn

if __name__ == "__main__":
    {"learn": learn, "label": label}[sys.argv[1]](Path(sys.argv[2]))
