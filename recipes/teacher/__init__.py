"""The teacher: bert-base-chinese, fine-tuned on a CPU, which labels texts for the shipped network.

It needs only PyTorch, Transformers, pandas and PyArrow, and runs from a checkout:
`python -m recipes.teacher STEP WORK`.
"""
