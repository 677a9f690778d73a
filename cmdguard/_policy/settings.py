"""The settings that hold one value. A new one takes a field of `Settings` and an entry of `SETTINGS`."""

from __future__ import annotations

from cmdguard._core.record import NamedTuple

SettingValue = str | bool | int


class Settings(NamedTuple):
    """The values in force. The key `b` of the table `[a]` is "a.b" in `SETTINGS`, and the field `a_b`."""

    mode: str
    on_error: str
    migrations: str
    resident: bool
    checkpoints_enabled: bool
    checkpoints_lifts: str
    checkpoints_max_files: int
    checkpoints_max_file_mb: int
    checkpoints_max_save_mb: int
    checkpoints_max_store_mb: int
    checkpoints_max_days: int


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
