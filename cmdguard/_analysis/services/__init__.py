"""Where a call acts: a database and its host, a cluster context, a cloud profile, a repository.

`grammars/targets/` declares the order in which each tool settles that. Nothing is worked out until a
verdict or a reason hangs on it, and the disk and the environment are read only through facts.
"""
