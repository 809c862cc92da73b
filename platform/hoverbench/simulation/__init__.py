"""The one batched simulator, and the thin interfaces over it."""
