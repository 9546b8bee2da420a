"""The ``finetune`` recipe: Retrieve-and-Fill as published (Shrivastava et al. 2022)."""
