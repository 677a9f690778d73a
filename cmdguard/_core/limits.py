"""The limits that a user may meet. docs/limits.md says what to do about each.

A number that only tunes one module, and that no page states, stays in that module.
"""

# Past one of these a call is blocked, and the reason names it.

MAX_EVENT_BYTES = 64_000_000
MAX_TOOL_NAME_LENGTH = 1_000
MAX_COMMAND_LENGTH = 2_000_000
MAX_FILE_BYTES = 2_000_000  # A script that is run or linted, or a policy file.
MAX_DUMP_BYTES = 10_000_000  # A `.sql` file.
MAX_SQL_LENGTH = 2_000_000  # Besides its rows of data, if it has a word such as `DROP`.
MAX_DIALECT_SQL_LENGTH = 600_000  # The same, where it needs a dialect's tokenizer.
MAX_NESTING = 100  # Substitutions, groups and quotes.
MAX_DEPTH = 200  # Wrappers, scripts and function calls.
MAX_STAGES = 1_000
MAX_BRACE_WORDS = 10_000
MAX_BRACE_PAIRS = 200
MAX_VALUE_LENGTH = 4_000_000
MAX_VALUE_PIECES = 200_000

# Work is counted in steps, so that load cannot change a verdict. A command is about one step, a changed path
# three, and three words of the command's own text one.

MAX_STEPS = 40_000
MAX_STEPS_WITH_FILES = 120_000  # Long files that are followed earn more, up to this.
MAX_SCAN_STEPS = 100_000  # For inline code in another language, where a step is a node of its tree.
MAX_TASK_STEPS = 4_000_000  # Characters that a task runner's files expand to, besides 100 for each one read.
MAX_TASK_FILES = 256
MAX_MAKE_STEPS = 2_000_000  # The same for a Makefile.
MAX_MAKE_INCLUDES = 64

# The clock is the last resort.

SILENCE_SECONDS = 1.5  # On an input that stays open.
PROCESSOR_SECONDS = 5  # A busy machine does not use these up.
DEADLINE_SECONDS = 8
GRACE_SECONDS = 1  # To answer and log after that.
HOST_TIMEOUT_SECONDS = 10  # What hosts are told to wait. It must outlast the deadline and its grace.

# Past one of these a fact is unavailable, and a verdict that hangs on it is `ask`.

GIT_SECONDS = 2
MAX_SEARCHED_ENTRIES = 200_000  # For one glob or search.
SURE_FILES_OF_A_GLOB = 20  # So many scripts or SQL files are always followed.
STEPS_FOR_GLOBS = 25_000  # More are, until the analysis has taken these.
MAX_JOINED_FILES = 2_000  # Where they make one text, as by `cat`: up to a quarter of one file's limit.

# Past one of these the analysis goes on, less exactly.

EXACT_STEPS_A_SCRIPT = 2_000  # Then a followed script's loops and branches are summed up.
STEPS_A_SCRIPT = 6_000  # Then it is skimmed.
STEPS_FOR_REPEATS = 12_000  # Then a script does not have a costly file followed once more.
STEPS_OF_A_COSTLY_FILE = 2_000
MAX_SCAN_STEPS_IN_A_FILE = 20_000  # Then each loop and function of Python or the like is read only once.
MAX_JAVASCRIPT_LENGTH = 200_000  # A longer file is taken for a bundle, and not read.
MAX_OPTIONS = 8  # A variable of bash or zsh with more possible values is unknown.
MAX_CHOICES = 16  # The same in PowerShell, and in Python and the like.
MAX_RANGE = 1_000  # A member of a longer `{1..N}` is unknown.
MAX_LISTED_NAMES = 2_000  # A longer list is judged by the place that it is drawn from.
MAX_ARCHIVE_BYTES = 50_000_000  # Of a tar file, unpacked. The names after that are not seen.
MAX_ARCHIVE_MEMBERS = 2_000  # The shallowest are taken.
MAX_UNPACKED_NAMES = 200  # That an archive adds or overwrites: hidden ones first, then the shallowest.
MAX_SEARCHED_BYTES = 200_000  # `grep -l` is taken to list any larger file.
MAX_MENTIONS = 1_000  # Paths that one call names, and that are looked at for saving.

# The audit log.

MAX_LOG_BYTES = 25_000_000  # Then it is rotated.
MAX_LOGGED_LENGTH = 32_000  # Of a command.
MAX_FACTS_LENGTH = 64_000  # Of the facts that are kept with it for a replay.

# Past one of these the record has a gap, and the user is told.

SAVE_SECONDS = 2  # For one event. The server, or the next call, goes on from there.
MAX_NESTED_REPOSITORIES = 16  # Each costs a `git status` of its own.
MAX_TREES = 8  # Other work trees that one session uses, and that are saved before each of its calls.
MAX_PACKED_COMMITS = 10_000  # The newest that no remote has.
