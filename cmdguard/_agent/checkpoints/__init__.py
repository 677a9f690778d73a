"""The record: all that exists nowhere else in a project, over time. docs/checkpoints.md describes it.

| Job                                         | Modules                                                    |
| ------------------------------------------- | ---------------------------------------------------------- |
| what is kept, and where                     | `versions`, `journal`, `contents`, `store`, `renames`      |
| finding what git has not got                | `scanning`, `watching`, `stamps`, `remade`                 |
| what only a repository holds                | `repositories`, `commits`, `packing`                       |
| bringing the record up to date              | `record`, `looking`, `copying`, `keeping`                  |
| proving it before a stop is lifted          | `securing`                                                 |
| being quick about it in one process         | `head_start`                                               |
| which call made a change, and was it a loss | `claims`, `fates`, `aftermath`                             |
| whether work is still there, or elsewhere   | `likeness`, `tables`, `remains`, `archives`                |
| the way back                                | `history`, `choosing`, `plans`, `restoring`                |
| size, age and the earlier format            | `tidying`, `migration`                                     |
"""
