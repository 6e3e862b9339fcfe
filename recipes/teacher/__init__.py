"""The teacher: bert-base-chinese, fine-tuned on a CPU, which labels texts for the shipped network.

It needs only PyTorch, Transformers and pandas, and runs as `python -m recipes.teacher STEP WORK`.
"""
