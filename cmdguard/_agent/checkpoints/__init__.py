"""Saving what a call would lose, and bringing it back. docs/checkpoints.md describes both.

`losses` and `git_losses` say what a call puts at risk, with `survey` to tell work from what git or a build
has. `saving` and `commits` copy that into the `store` under a `manifest`, which `tidying` removes in time.
`plans` and `restoring` are the way back.
"""
