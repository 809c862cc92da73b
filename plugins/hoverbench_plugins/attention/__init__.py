"""The network of `attention` and `pretrained`, how it flies, and how it is trained."""
