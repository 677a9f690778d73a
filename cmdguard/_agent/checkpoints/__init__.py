"""The record: all that exists nowhere else in a project, over time. docs/checkpoints.md describes it.

| Job                                         | Modules                                             |
| ------------------------------------------- | --------------------------------------------------- |
| what is kept, and where                     | `versions`, `journal`, `contents`, `store`          |
| finding what git has not got                | `scanning`, `watching`, `remade`, `repositories`    |
| bringing the record up to date              | `record`, `looking`, `packing`                      |
| which call made a change, and was it a loss | `claims`, `fates`, `likeness`                       |
| the way back                                | `history`, `plans`, `restoring`                     |
| size, age and earlier formats               | `tidying`, `migration`                              |
"""
