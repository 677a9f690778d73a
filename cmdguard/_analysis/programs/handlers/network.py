"""Programs that use the network: what they send, and where what they receive ends up."""

from __future__ import annotations

from cmdguard._analysis.urls import host_of, is_local
from cmdguard._core.model import Access, Operation, Run
from cmdguard._core.paths import absolute
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Origin,
    Value,
    after,
    joined,
    known,
    known_prefix,
    literal,
    shown,
    split_all,
    split_once,
    traits_of,
    unknown,
    word_pattern,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation
    from cmdguard._core.values import Source

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
# With none of these, `payloads` finds nothing.
_TELLING = ("mutation", "drop", "truncate", "delete", "update", "public", "private")
_SOCKET_ADDRESSES = ("tcp", "udp", "sctp", "dccp", "openssl", "ssl", "dtls", "socks", "proxy")
_FILE_ADDRESSES = ("file", "open", "gopen", "create", "creat")


def _received(invocation: Invocation, source: Source) -> Value:
    return unknown(f"$({invocation.arguments.words[0]})", origins=[Origin(source)])


def request(invocation: Invocation, method: Value | None, urls: list[Value], bodies: list[Value]) -> None:
    invocation.stdout = _received(invocation, "network")
    remote = [url for url in urls if not (invocation.has("socket") or is_local(host_of(url)))]
    remote = urls if invocation.call.machine == "ssh" else remote
    if remote or not urls:
        invocation.send(joined(bodies))
        # What `find` hands over has no one path to be the origin of its text.
        reads = [step for step in invocation.steps if isinstance(step, Access) and step.path[0].listing]
        invocation.steps += [step._replace(op="upload") for step in reads]
    if shown(method or ()).upper() == "DELETE":
        for url in remote:
            # A followed script is judged only by what is known to happen.
            if host_of(url) is not None or not traits_of(url) & {"script", "override"}:
                invocation.steps.append(Operation("http.delete", shown(url)))
    if remote and (bodies or shown(method or ()).upper() in ("POST", "PUT", "PATCH")):
        text = " ".join(map(shown, remote + bodies)).lower()
        if any(word in text for word in _TELLING):
            from cmdguard._analysis.programs import payloads

            for url in remote:
                payloads.judge(invocation, url, bodies)


def _remote_name(url: Value) -> Value:
    path = split_once(split_once(url, "?")[0], "#")[0]
    return (split_all(path, "/") or [()])[-1]


def _in_folder(invocation: Invocation, name: Value) -> Value:
    folder = invocation.last("folder")
    return folder + literal("/") + name if folder and name else name


def save(invocation: Invocation, path: Value) -> None:
    if known(path) not in ("-", "/dev/null", "/dev/stdout", "/dev/stderr"):
        invocation.access("overwrite", path, content=invocation.stdout)


def _save_beside(invocation: Invocation, path: Value) -> None:
    """A file that is already there is kept, but is likely to be an earlier copy of the same download."""
    if invocation.has("replace") or not invocation.kind(path):
        save(invocation, path)
    elif place := invocation.locate(path):
        invocation.disk.write(place, invocation.output(), append=False, certain=False)


def _curl_bodies(invocation: Invocation) -> list[Value]:
    bodies, files = invocation.values("text"), []
    for data in invocation.values("data"):
        files += [after(data, 1)] if known_prefix(data).startswith("@") else []
        bodies.append(data)
    for data in invocation.values("encoded"):
        name, path = split_once(data, "@")
        files += [path] if path and "=" not in shown(name) else []
        bodies.append(data)
    for field in invocation.values("form"):
        content = split_once(field, "=")[1] or ()
        if known_prefix(content).startswith(("@", "<")):
            files += split_all(split_once(after(content, 1), ";")[0], ',"')
        bodies.append(field)
    for path in invocation.values("file"):
        # curl expands {a,b} itself, and to it `.` is standard input.
        files += [literal("-")] if known(path) == "." else split_all(path, "{,}")
    return bodies + [invocation.read(path) for path in files]


def curl(invocation: Invocation) -> None:
    urls = invocation.operands + invocation.values("url")
    request(invocation, invocation.last("method"), urls, _curl_bodies(invocation))
    names = invocation.values("output")
    names = names + [_remote_name(url) for url in urls[len(names) :] if invocation.has("remote-name")]
    for name in names:
        save(invocation, _in_folder(invocation, name))
    saves_all = 0 < len(urls) <= len(names) and all(_is_a_file(invocation, name) for name in names)
    if saves_all and not invocation.has("report"):
        invocation.stdout = ()


def _is_a_file(invocation: Invocation, name: Value) -> bool:
    """And so not a name for standard output."""
    start = known_prefix(_in_folder(invocation, name))
    places = known_prefix(name), absolute(invocation.cwd, literal(start)) or start
    return bool(places[0].strip("-/")) and not any(place.startswith(("/dev", "/proc")) for place in places)


def wget(invocation: Invocation) -> None:
    bodies = invocation.values("text") + [invocation.read(path) for path in invocation.values("file")]
    request(invocation, invocation.last("method"), invocation.operands, bodies)
    if output := invocation.last("output"):
        save(invocation, output)
    elif not invocation.has("spider"):
        for url in invocation.operands:
            _save_beside(invocation, _in_folder(invocation, _remote_name(url)))


def aria2(invocation: Invocation) -> None:
    request(invocation, None, invocation.operands, [])
    for name in invocation.values("output") or map(_remote_name, invocation.operands):
        _save_beside(invocation, _in_folder(invocation, name))


def httpie(invocation: Invocation) -> None:
    """`http [METHOD] URL ITEM...`. The first separator in an item tells a header or query from the body."""
    words = invocation.operands
    method = words[0] if words[1:] and shown(words[0]).upper() in _METHODS else None
    url, *items = words[bool(method) :] or [()]
    if invocation.has("offline") or not url:
        return
    bodies = invocation.values("text") + ([] if invocation.has("no-input") else [invocation.stdin])
    for item in items:
        text = known_prefix(item)
        rest = text[min((text.index(mark) for mark in ":=@" if mark in text), default=len(text)) :]
        if rest.startswith(("@", "=@", ":=@")):
            bodies.append(invocation.read(split_once(split_once(item, "@")[1] or (), ";")[0]))
        elif rest.startswith(("=", ":=")) and not rest.startswith("=="):
            bodies.append(item)
    request(invocation, method, [url], bodies)
    if output := invocation.last("output"):
        save(invocation, output)
    elif invocation.has("download"):
        _save_beside(invocation, _remote_name(url))


def netcat(invocation: Invocation) -> None:
    invocation.stdout = _received(invocation, "socket")
    for command in invocation.values("command"):
        invocation.run(Run(code=command, language="shell", stdin=invocation.stdout))
    if not invocation.has("no-input"):
        invocation.send(invocation.stdin)


def socat(invocation: Invocation) -> None:
    """Data flows both ways between the last two words, each of them TYPE:parameters,options."""
    ends = [split_once(split_once(word, ",")[0], ":") for word in invocation.operands[-2:]]
    sockets = [shown(kind).lower().startswith(_SOCKET_ADDRESSES) for kind, _ in ends]
    received = _received(invocation, "socket") if any(sockets) else None
    invocation.stdout = received
    for index, (head, parameters) in enumerate(ends):
        kind = shown(head).lower()
        path = parameters if kind in _FILE_ADDRESSES else head if "/" in kind else None
        if kind in ("exec", "system", "shell"):
            code = joined(split_all(parameters or literal("sh"), "'\""), "") if kind == "exec" else parameters
            invocation.run(Run(code=code or literal("sh"), language="shell", stdin=received))
        elif path and invocation.has("forward" if index else "backward"):
            invocation.access("overwrite", path, content=received)
        elif received and (path or kind in ("-", "stdio", "stdin")):
            invocation.send(invocation.read(path) if path else invocation.stdin)


def file_transfer(invocation: Invocation) -> None:
    """sftp and ftp read commands, of which `put` and `mput` send files."""
    scripts = [invocation.read(path) for path in invocation.values("file")] or [invocation.stdin]
    for script in invocation.disk.texts(joined(invocation.values("command") + scripts, "\n"))[0]:
        for line in split_all(script, "\n;"):
            verb, *words = split_all(line, " \t\r'\"") or [()]
            paths = [word for word in words if not shown(word).startswith("-")]
            if shown(verb) in ("rm", "mrm") and any(shown(word) in ("-r", "-rf", "-fr") for word in words):
                invocation.run(Run((literal("rm"), literal("-r"), *paths), machine="ssh"))
            for path in {"put": paths[:1], "mput": paths}.get(shown(verb).lstrip("-@"), ()):
                invocation.upload(word_pattern(shown(path)) if known(path) else path)


def named_pipe(invocation: Invocation) -> None:
    """A shell that reads from one takes its commands as they come, like an interactive one."""
    for path in invocation.operands:
        if place := invocation.locate(path):
            content = unknown(shown(path), origins=[Origin("fifo")])
            invocation.disk.write(place, content, append=False, certain=False)
