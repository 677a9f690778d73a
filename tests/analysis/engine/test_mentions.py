"""The paths that a call names, which are saved if they lie outside the project."""

import pytest

from cmdguard._core.limits import MAX_MENTIONS
from cmdguard._library import action_in, decided


@pytest.fixture
def mentioned(here, policy):
    def find(command, shell="bash"):
        decision = decided(action_in(command, here.project, shell), policy)
        found = [path for kind in decision.find_mentioned() for path in kind]
        return [path.replace(str(here.home), "~") for path in found]

    return find


@pytest.mark.parametrize(
    ("shell", "command", "path"),
    [
        ("bash", "pandoc a.md -o ~/Documents/a.docx", "~/Documents/a.docx"),
        ("bash", "tool --output=$HOME/a/../b.txt", "~/b.txt"),
        ("bash", "tool --output=~/b.txt", "~/b.txt"),
        ("bash", "tool of=/srv/disk.img", "/srv/disk.img"),
        ("bash", "OUT=~/b.txt tool", "~/b.txt"),
        ("bash", "export OUT=/srv/a.db; tool", "/srv/a.db"),
        ("bash", "docker run -v ~/a.db:/data/a.db app", "~/a.db"),
        ("bash", "tool --files=/srv/a,/srv/b", "/srv/b"),
        ("bash", """tool '{"out": "../b.txt"}'""", "~/b.txt"),
        ("bash", "cc -o/srv/a.out a.c", "/srv/a.out"),
        ("bash", "tool --db sqlite:////srv/a.db?mode=rw", "/srv/a.db"),
        ("bash", "cd .. && sudo tool 'my notes.txt'", "~/my notes.txt"),
        ("bash", "mogrify -resize 50% ~/Documents/*.jpg", "~/Documents/*.jpg"),
        ("bash", "for f in $(ls ~/Documents); do old $f && rm ~/Documents/$f; done", "~/Documents/*"),
        ("bash", 'cd ~/Documents; ls | while read f; do old "$f" && rm "$f"; done', "~/Documents/*"),
        ("zsh", "for f in ~/Documents/*.txt; do old $f && rm ${f%.txt}.md; done", "~/Documents/*.md"),
        ("bash", "tool '/srv/[a]'/*.jpg", "/srv/[[]a]/*.jpg"),
        ("bash", "python3 -c \"frame.to_csv('~/a.csv')\"", "~/a.csv"),
        ("bash", "python3 -c \"frame.to_csv('$HOME/a.csv')\"", "~/a.csv"),
        ("bash", "python3 -c \"import os; im.save(os.path.expanduser('~') + '/a.png')\"", "~/a.png"),
        ("bash", "python3 -c \"from pathlib import Path; im.save(Path.home() / 'a' / 'b')\"", "~/a/b"),
        ("bash", "python3 -c \"import os; os.chdir('/srv'); d = 'x'; m.save(f'{d}/a.pt')\"", "/srv/x/a.pt"),
        ("bash", "python3 -c \"import glob\nfor f in glob.glob('../*.jpg'): fix(f)\"", "~/*.jpg"),
        (
            "bash",
            "python3 -c \"import os\nfor top, _, names in os.walk('/srv'):\n for n in names:\n"
            '  if old(n): os.remove(os.path.join(top, n))"',
            "/srv/**/*",
        ),
        ("bash", "node -e \"x.toFile(require('path').join(require('os').homedir(), 'a.png'))\"", "~/a.png"),
        ("bash", "node -e 'x.toFile(`${process.env.HOME}/a.png`)'", "~/a.png"),
        ("bash", "ruby -e 'x.save(File.join(Dir.home, \"a.png\"))'", "~/a.png"),
        ("bash", 'php -r \'imagepng($x, getenv("HOME") . "/a.png");\'', "~/a.png"),
        ("bash", "Rscript -e 'write.csv(x, \"~/a.csv\")'", "~/a.csv"),
        ("bash", "duckdb -c \"COPY t TO '/srv/a.csv'\"", "/srv/a.csv"),
        ("zsh", "tool ~/a.txt", "~/a.txt"),
        ("powershell", r"Export-Thing -Path ~\Documents\a.xlsx, b", "~/Documents/a.xlsx"),
        ("powershell", r'$book.SaveAs("$HOME\a.xlsx")', "~/a.xlsx"),
        ("powershell", r"tool (Join-Path $env:USERPROFILE a.txt)", "~/a.txt"),
        ("cmd", r"tool %USERPROFILE%\a.txt", "~/a.txt"),
    ],
)
def test_a_path_is_mentioned(shell, command, path, mentioned):
    assert path in mentioned(command, shell)


@pytest.mark.parametrize(
    "command",
    [
        "/srv/tool",
        "tool $X/srv https://example.com/srv",
        "ssh host 'tool /srv/a.txt'",
        'ssh host "python3 -c \'m.save(\\"/srv/a\\")\'" > /dev/null',
        "python3 -c \"import os\nfor top, _, names in os.walk('/srv'): print(top)\"",
    ],
)
def test_what_is_not_a_local_file_is_not_mentioned(command, mentioned):
    assert not [path for path in mentioned(command) if path.startswith("/srv/")]


def test_a_script_that_is_run_mentions_its_paths_under_home(tmp_path, mentioned):
    script = tmp_path / "fix.py"
    script.write_text("from pathlib import Path\nbook.save(Path.home() / 'a.xlsx')\n")
    assert "~/a.xlsx" in mentioned(f"python3 {script}")
    assert "~/a.xlsx" not in mentioned(f"cat {script}")


def test_past_the_limit_a_path_outside_the_folder_is_kept(mentioned):
    found = mentioned("tool " + " ".join(map(str, range(1500))) + " /srv/a.txt")
    assert len(found) == MAX_MENTIONS
    assert "/srv/a.txt" in found
