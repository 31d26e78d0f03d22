"""The same jobs in PyTorch, transformers and CTranslate2."""
