"""The settings that hold one value. A new one takes an entry here and a field of `records.Settings`."""

from __future__ import annotations

from cmdguard._core.record import NamedTuple

SettingValue = str | bool | int


class Setting(NamedTuple):
    default: SettingValue
    choices: tuple[SettingValue, ...] = ()  # The strictest first. With none, any whole number from 0 up.
    personal: bool = False  # Only the user and managed layers set it.

    def loosens(self, before: SettingValue, after: SettingValue) -> bool:
        """Any change of a number counts, since a limit can be too low as well as too high."""
        if not self.choices:
            return after != before
        return self.choices.index(after) > self.choices.index(before)


SETTINGS = {
    "mode": Setting("enforce", ("enforce", "audit")),
    "on_error": Setting("block", ("block", "allow"), personal=True),
    "migrations": Setting("applied", ("existing", "applied", "committed")),
    "resident": Setting(True, (False, True), personal=True),
    "checkpoints.enabled": Setting(True, (True, False)),
    "checkpoints.lifts": Setting("asks", ("none", "asks", "all")),
    "checkpoints.max_files": Setting(20_000),
    "checkpoints.max_file_mb": Setting(50),
    "checkpoints.max_save_mb": Setting(200),
    # One store serves every project.
    "checkpoints.max_store_mb": Setting(2_000, personal=True),
    "checkpoints.max_days": Setting(14, personal=True),
}


def as_toml(value: SettingValue) -> str:
    return f'"{value}"' if isinstance(value, str) else str(value).lower()
