"""What a change to a host's settings takes away from the guard."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from cmdguard._agent.install import Host, HostSettings, Machine, SettingsError, write
from cmdguard._agent.install.doctor.findings import RegisteredHook
from cmdguard._agent.install.doctor.registration import examine

_HARMLESS_KEYS = ("matcher", "statusMessage", "description", "comment")
_HARMLESS_CHECKS = ("double", "not-installed", "untrusted", "switched-off", "not-executable")
_STEERING = ("CMDGUARD_", "XDG_")  # The variables that choose the hook's launcher, policy and mode.


def weakenings(
    host: Host, old: Mapping[str, bytes], new: Mapping[str, bytes], scratch: Path
) -> Iterator[tuple[str, str]]:
    """Each file and what it loses, given all the host's files: an entry may move between them."""
    if host.entry_of:  # The other host's report covers the entry.
        return iter(sorted(_switches(host, new) - _switches(host, old)))
    before, known = _examine(host, old, scratch / "old")
    after, problems = _examine(host, new, scratch / "new")
    found = dict(sorted(problems - known)) if before else {}
    for path, entry in before:
        rivals = [other for _, other in after if other.hook.event == entry.hook.event]
        if not rivals:
            found.setdefault(path, f"The guard no longer runs on {entry.hook.event}.")
        elif not any(_is_as_strong(other, entry) for other in rivals):
            found.setdefault(path, "The guard's entry is changed, and not to the one that cmdguard writes.")
    # A project's switch also turns off a guard that the user's own settings register.
    return iter((found | dict(sorted(_switches(host, new) - _switches(host, old)))).items())


def _examine(
    host: Host, files: Mapping[str, bytes], project: Path
) -> tuple[list[tuple[str, RegisteredHook]], set[tuple[str, str]]]:
    for path, data in files.items():
        write(project / path, data.decode(errors="surrogateescape"))
    nowhere = project / "nowhere"
    entries, checks = examine(host, Machine(project, {"HOME": str(nowhere)}, nowhere))
    problems = {
        (str(Path(check.file).relative_to(project)), check.message)
        for check in checks
        if check.file
        and check.id not in _HARMLESS_CHECKS
        and (check.status == "error" or check.id in ("matcher", "unknown-event"))
    }
    return [(str(entry.settings.path.relative_to(project)), entry) for entry in entries], problems


def _is_as_strong(new: RegisteredHook, old: RegisteredHook) -> bool:
    """Matchers and timeouts are for `examine` to judge. Any other key may be one that skips the hook."""
    host, path = new.settings.host, new.settings.path
    ours = HostSettings.parse(host, path, "").with_guard(managed=False) if path.suffix != ".toml" else ""
    if host.layout in ("plugin", "script"):
        return new.settings.text.split() in (old.settings.text.split(), ours.split())
    free = (*_HARMLESS_KEYS, *(host.timeout or ())[:1])
    hooks = (
        new.hook,
        old.hook,
        *(h for h in HostSettings.parse(host, path, ours).hooks() if h.event == new.hook.event),
    )
    handler, *accepted = ({key: value for key, value in h.handler.items() if key not in free} for h in hooks)
    return handler in accepted


def _switches(host: Host, files: Mapping[str, bytes]) -> set[tuple[str, str]]:
    found = set()
    for path, data in files.items():
        try:
            settings = HostSettings.parse(host, Path(path), data.decode(errors="replace"))
        except (SettingsError, ValueError, RecursionError):
            continue
        keys = [key for key, off in host.off_switches if settings.setting(key) is off]
        if host.disabled_list and "cmdguard" in str(settings.setting(host.disabled_list)):
            keys.append(host.disabled_list)
        if any(not on and ".github/hooks" in name for name, on in settings.locations().items()):
            keys.append(host.locations_setting)
        found |= {(path, f"`{key}` switches the guard off.") for key in keys}
        variables = settings.at(("env",))
        if not isinstance(variables, dict):
            continue
        for name, value in variables.items():
            if name.startswith(_STEERING):
                found.add((path, f"`env` sets {name} to `{value}`, which can change how the guard runs."))
    return found
