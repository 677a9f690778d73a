"""Which library function means what. Each key is a method of `library.Library`.

A name that starts with "." is a method of anything, and one that starts with "<" a method of that kind of
object; either takes its receiver as its first argument. Node's `Sync` endings are left off.
"""

from __future__ import annotations

_EVERYWHERE = {
    "sql": """.execute .executescript .executemany .exec_driver_sql .execute_batch .exec .query .run .sql
        .prepare .do .raw .unsafe .$executeRaw .$executeRawUnsafe .$queryRaw .$queryRawUnsafe sql""",
    "store": """.dropDatabase .drop_database .dropCollection .drop_collection .drop .deleteMany .delete_many
        .updateMany .update_many .flushall .flushdb .flushAll .flushDb""",
    "drop_all": """.drop_all .dropAllTables .dropSchema .refreshDatabase .clearDatabase .drop_all_tables
        .truncate_tables""",
    "drop_table": ".dropTable .dropTableIfExists .dropIfExists .drop_table .drop_tables",
    "write_to": "<file>.write <file>.puts <file>.print",
    "read_from": "<file>.read",
    "same": ".strip .trim .chomp .encode .decode .toString .to_s .freeze .sort .toSorted .reverse .to_a",
    "split": ".split",
    "join_text": ".join",
    "some": ".filter .select .reject .grep",
}

_PYTHON = {
    "delete": "os.remove os.unlink <path>.unlink",
    "delete_tree": "shutil.rmtree distutils.dir_util.remove_tree",
    "move": "shutil.move os.rename os.renames os.replace <path>.rename <path>.replace <path>.move",
    "copy": "shutil.copy shutil.copy2 shutil.copyfile shutil.copytree <path>.copy",
    "archive": "zipfile.ZipFile tarfile.open tarfile.TarFile",
    "unpack": "shutil.unpack_archive <archive>.extractall",
    "write_member": "<archive>.write <archive>.add",
    "kill": "os.kill",
    "write": "<path>.write_text <path>.write_bytes os.truncate",
    "open": "open io.open codecs.open <path>.open",
    "shell": """os.system os.popen subprocess.getoutput subprocess.getstatusoutput
        asyncio.create_subprocess_shell""",
    "spawn": """subprocess.run subprocess.call subprocess.check_call subprocess.check_output subprocess.Popen
        pty.spawn""",
    "spawn_words": "asyncio.create_subprocess_exec",
    "exec": "os.execv os.execve os.execvp os.execvpe os.execl os.execlp",
    "eval": "exec eval",
    "model": ".delete",
    "manage": "django.core.management.call_command call_command",
    "exit": "sys.exit exit quit os._exit",
    "request": """requests.delete httpx.delete <http>.delete requests.get requests.post requests.put
        requests.patch requests.request httpx.get httpx.post httpx.put httpx.patch httpx.request
        urllib.request.urlopen urllib.request.Request <http>.get <http>.post
        <http>.put <http>.patch <http>.request <socket>.send <socket>.sendall""",
    "download": "urllib.request.urlretrieve",
    "client": """requests.Session requests.session httpx.Client httpx.AsyncClient aiohttp.ClientSession
        urllib3.PoolManager http.client.HTTPConnection http.client.HTTPSConnection""",
    "decode": """base64.b64decode base64.urlsafe_b64decode base64.b32decode base64.b16decode base64.b85decode
        base64.decodebytes binascii.unhexlify binascii.a2b_base64 bytes.fromhex codecs.decode zlib.decompress
        gzip.decompress""",
    "socket": "socket.socket socket.create_connection",
    "attach": "os.dup2",
    "connect": "sqlite3.connect duckdb.connect aiosqlite.connect sqlalchemy.create_engine",
    "memory": "fakeredis.FakeRedis fakeredis.FakeStrictRedis mongomock.MongoClient duckdb.sql duckdb.execute",
    "read": "<path>.read_text <path>.read_bytes",
    "exists": "os.path.exists os.path.lexists os.path.isfile <path>.exists <path>.is_file",
    "chdir": "os.chdir contextlib.chdir",
    "module": "__import__ importlib.import_module",
    "attribute": "getattr",
    "path": "pathlib.Path pathlib.PurePath pathlib.PosixPath <path>.joinpath",
    "join_from_root": "os.path.join",
    "absolute": "os.path.abspath os.path.realpath <path>.resolve <path>.absolute os.getcwd pathlib.Path.cwd",
    "expand_user": "os.path.expanduser <path>.expanduser",
    "expand_variables": "os.path.expandvars",
    "parent": "os.path.dirname",
    "basename": "os.path.basename",
    "home": "pathlib.Path.home",
    "getenv": "os.getenv os.environ.get",
    "temporary": "tempfile.mkdtemp tempfile.mktemp tempfile.TemporaryDirectory",
    "temporary_root": "tempfile.gettempdir",
    "glob": "glob.glob glob.iglob <path>.glob <path>.rglob",
    "names": "os.listdir",
    "children": "<path>.iterdir os.scandir",
    "walk": "os.walk <path>.walk",
    "format": ".format",
    "split": "shlex.split",
    "join_text": "shlex.join",
    "quote": "shlex.quote",
    "same": """str list tuple set sorted reversed compile os.fspath os.path.normpath textwrap.dedent
        sqlalchemy.text <path>.as_posix""",
}

_JAVASCRIPT = {
    "delete": "fs.unlink fs.rm Deno.remove",
    "delete_tree": "fs.remove fs.emptyDir rimraf rimraf.rimraf rimraf.sync fs.rmdir",
    "move": "fs.rename fs.move Deno.rename",
    "copy": "fs.copyFile fs.cp fs.copy Deno.copyFile",
    "write": """fs.writeFile fs.outputFile fs.writeJson fs.truncate fs.createWriteStream Deno.writeTextFile
        Deno.writeFile Bun.write""",
    "append": "fs.appendFile",
    "open": "fs.open",
    "shell": "child_process.exec shelljs.exec execa.execaCommand $ Bun.$ bun.$ zx.$ execa.$",
    "spawn": """child_process.spawn child_process.execFile execa execa.execa Bun.spawn bun.spawn Deno.Command
        Deno.run""",
    "eval": "eval Function vm.runInThisContext vm.runInNewContext vm.runInContext",
    "request": """fetch node-fetch axios axios.get axios.post axios.put axios.patch axios.delete http.get
        https.get http.request https.request <http>.write <http>.end <socket>.write""",
    "pipe": ".pipe",
    "decode": "atob",
    "buffer": "Buffer.from",
    "socket": "net.Socket net.connect net.createConnection net.createServer tls.connect",
    "connect": "better-sqlite3 sqlite3.Database sqlite.Database",
    "read": "fs.readFile fs.createReadStream Deno.readTextFile Deno.readFile Bun.file",
    "exists": "fs.exists fs.pathExists",
    "chdir": "process.chdir Deno.chdir",
    "module": "require import",
    "exit": "process.exit Deno.exit",
    "kill": "process.kill",
    "synchronize": ".sync .synchronize",
    "truncate": ".truncate .destroy",
    "join": "path.join",
    "absolute": "path.resolve fs.realpath process.cwd Deno.cwd",
    "parent": "path.dirname",
    "basename": "path.basename",
    "home": "os.homedir",
    "getenv": "Deno.env.get",
    "temporary": "fs.mkdtemp Deno.makeTempDir",
    "temporary_root": "os.tmpdir",
    "glob": "fs.glob glob.sync glob.glob",
    "names": "fs.readdir",
    "slice": ".slice",
    "same": "String util.promisify url.fileURLToPath path.normalize sqlite3.verbose",
}

_RUBY = {
    "delete_each": """File.delete File.unlink FileUtils.rm FileUtils.rm_f FileUtils.remove
        FileUtils.remove_file <path>.delete <path>.unlink""",
    "delete_trees": """FileUtils.rm_r FileUtils.rm_rf FileUtils.rmtree FileUtils.remove_dir
        FileUtils.remove_entry FileUtils.remove_entry_secure <path>.rmtree""",
    "move": "File.rename FileUtils.mv FileUtils.move <path>.rename",
    "copy": "FileUtils.cp FileUtils.cp_r FileUtils.copy FileUtils.copy_file",
    "write": "File.write File.binwrite File.truncate IO.write <path>.write",
    "open": "File.open File.new open <path>.open",
    "permissions": "FileUtils.chmod_R FileUtils.chown_R",
    "shell": "`",
    "system": """system exec spawn Kernel.system Kernel.exec Process.spawn IO.popen Open3.capture2
        Open3.capture2e Open3.capture3 Open3.popen3""",
    "eval": "eval instance_eval",
    "model": ".delete_all .destroy_all",
    "request": "Net.HTTP.get Net.HTTP.get_response Net.HTTP.post Net.HTTP.post_form URI.open",
    "decode": "Base64.decode64 Base64.strict_decode64 Base64.urlsafe_decode64",
    "socket": "TCPSocket.new TCPSocket.open",
    "attach": "STDIN.reopen $stdin.reopen",
    "connect": "SQLite3.Database.new SQLite3.Database.open",
    "read": "File.read File.binread IO.read <path>.read",
    "exists": "File.exist? File.file? <path>.exist? <path>.file?",
    "chdir": "Dir.chdir FileUtils.cd",
    "path": "Pathname Pathname.new <path>.join",
    "join": "File.join",
    "expand_path": "File.expand_path <path>.expand_path",
    "absolute": "Dir.pwd Dir.getwd Pathname.pwd File.realpath",
    "parent": "File.dirname <path>.parent <path>.dirname",
    "basename": "File.basename",
    "home": "Dir.home",
    "getenv": "ENV.fetch",
    "temporary": "Dir.mktmpdir",
    "temporary_root": "Dir.tmpdir",
    "glob": "Dir.glob <path>.glob",
    "names": "Dir.children",
    "children": "<path>.children",
    "first": ".first",
    "exit": "exit exit! abort",
    "printf": "sprintf format",
}

_PERL = {
    "delete_each": "unlink",
    "delete_trees": "rmtree remove_tree",
    "move": "rename move mv",
    "copy": "copy cp",
    "write": "write_file",
    "perl_open": "open",
    "shell": "`",
    "system": "system exec",
    "eval": "eval",
    "request": "get <http>.get <http>.post",
    "client": "HTTP::Tiny.new LWP::UserAgent.new",
    "decode": "decode_base64",
    "socket": "socket IO::Socket::INET.new",
    "attach": "STDIN.fdopen",
    "connect": "DBI.connect",
    "read": "read_file",
    "exists": "-e -f",
    "chdir": "chdir",
    "join": "File::Spec.catfile File::Spec.catdir catfile catdir",
    "absolute": "cwd getcwd abs_path",
    "parent": "dirname",
    "temporary": "tempdir",
    "glob": "glob",
    "printf": "sprintf",
    "join_text": "join",
    "exit": "exit die",
}

_PHP = {
    "delete": "unlink",
    "delete_each": "File.delete",
    "delete_trees": "Filesystem.remove File.deleteDirectory",
    "move": "rename Filesystem.rename File.move",
    "copy": "copy",
    "write": "file_put_contents Filesystem.dumpFile File.put",
    "write_to": "fwrite fputs",
    "open": "fopen",
    "shell": "` system exec shell_exec passthru popen",
    "process": "proc_open",
    "eval": "eval",
    "sql": ".statement .unprepared .executeStatement .multi_query mysqli_query mysqli_multi_query pg_query",
    "model": ".delete",
    "truncate": ".truncate",
    "manage": "Artisan.call",
    "decode": "base64_decode hex2bin gzinflate gzuncompress str_rot13",
    "socket": "fsockopen stream_socket_client",
    "connect": "PDO SQLite3",
    "read_anything": "file_get_contents",
    "exists": "file_exists is_file",
    "chdir": "chdir",
    "absolute": "getcwd realpath",
    "parent": "dirname",
    "basename": "basename",
    "getenv": "getenv",
    "temporary": "tempnam",
    "temporary_root": "sys_get_temp_dir",
    "glob": "glob",
    "names": "scandir",
    "printf": "sprintf",
    "join_text": "implode join",
    "quote": "escapeshellarg",
    "same": "trim strval escapeshellcmd",
    "slice": ".slice",
    "exit": "exit die",
}

_MONGO = {**_JAVASCRIPT, "store": ".remove .update .runCommand .adminCommand", "load": "load"}
_TABLES = {
    "python": _PYTHON,
    "javascript": _JAVASCRIPT,
    "ruby": _RUBY,
    "perl": _PERL,
    "php": _PHP,
    "mongo": _MONGO,
}

# The meanings that yield a step. The others only work out values.
_EFFECTS = """delete move copy write append open perl_open permissions shell spawn system exec eval request
    download pipe sql store model load process manage drop truncate synchronize unpack kill"""


def meanings(language: str) -> dict[str, str]:
    rows = [*_EVERYWHERE.items(), *_TABLES[language].items()]
    return {name: meaning for meaning, names in rows for name in names.split()}


def words_of_interest(language: str) -> set[str]:
    """Code that holds none of these words, in any letter case, does nothing that we would report."""
    effects = tuple(_EFFECTS.split())
    names = [name for name, meaning in meanings(language).items() if meaning.startswith(effects)]
    words = {name.rpartition(".")[2].lstrip("$").lower() or "$" for name in names}
    # These are everywhere, and matter only together with another of the words.
    words -= {"add", "get", "print", "puts"}
    return words | {"fork"} | {"ruby": {"x"}, "perl": {"qx"}}.get(language, set())
