"""The teacher: bert-base-chinese, fine-tuned on a CPU, which labels texts for the shipped network.

It needs only PyTorch, Transformers, pandas, PyArrow and a C++ compiler, and runs from a checkout:
`python -m recipes.teacher STEP WORK`.
"""

from pathlib import Path

LEARNED = Path(__file__).with_name("learned.pt")
"""What fine-tuning adds to BERT. It is kept in the repository, since making it is the longest step."""
