"""Composes the scripts that test_oracle.py runs in real bash.

A script is made of the templates below and nothing else, and they keep it harmless:
- A command's name is the `mark` stub, a builtin, or one of TOOLS, which are all that PATH holds.
- What `eval` or a child shell runs is itself composed from the templates, never taken from $a, $b or $c.
- Every file that is written is in ~/out, and nothing changes HOME or PATH.
- Every loop counts down something that its body cannot change, and a function calls only earlier
  ones, or itself with fewer arguments.

`@NAME` is a slot filled from the table NAME, and `@N` a number that is the same throughout one template.
A template that starts with `B ` is not for a POSIX shell. The first of each table is the simplest.
"""

import random
import re
import shlex

TOOLS = """bash basename cat chmod chrt dash dirname env find flock grep head ionice ls mktemp nice nohup
readlink realpath setsid sh sort stdbuf taskset tee time timeout xargs""".split()
FOLDERS = ("home/out", "home/work/d/e", "home/work/d/d", "home/work/s p")
FILES = {
    "home/work/k.txt": "k1 k2\nk3\n",
    "home/work/m.txt": "",
    "home/work/d/n.txt": "n1\n",
    "home/work/d/e/o.log": "",
}


def rows(text):
    return [row.strip().replace("⏎", "\n").replace("⇥", "\t") for row in text.strip().split("\n")]


TABLES = {
    "SCRIPT": ["@START; @LIST; @STATEMENT\n@STATEMENT; @REPORT"],
    "START": ["a=@PLAIN b=@PLAIN c=@PLAIN; list=(@PLAIN @PLAIN); set -- @PLAIN @PLAIN"],
    "REPORT": ['mark @N "$a" "$b" "$c" "$@"', 'mark @N $a "$1" "$2" $#', 'B mark @N "${list[@]}" "$a"'],
    "VAR": ["a", "a", "b", "c"],
    "NAME": ["a", "a", "b", "c", "1", "2"],
    "PLAIN": rows(r"""
        x
        y
        xy
        x.y.z
        u/v/w.z
        x:y::z:
        'x y'
        " x  y "
        ''
        ""
        x\ y
        "x'y"
        'x"y'
        'x\y'
        \$a
        '*.txt'
        'x⏎y'
        x#y
        é
        2
        Xy
        -n
        '!'
    """),
    "WORDS": ["@WORD", "@WORD @WORD", "@WORD @WORD @WORD"],
    "WORD": ["@PLAIN", "@PLAIN", '"$@NAME"', "$@NAME", "@EXPANSION", '"@EXPANSION"', "@ODD", "@WORD@WORD"],
    "ODD": rows(r"""
        "$@"
        $@
        "$*"
        $*
        "x$@y"
        "${@VAR}x $@NAME"
        ~
        ~/x
        "~"
        B x=~/y
        B x=y:~/z
        B ~+/x
        *.txt
        d/*
        ?.t[x]t
        "*".txt
        B {x,y}
        B x{,y,{u,v}}z
        B {1..3}
        B {01..10..4}
        B {x..z}
        B {x}
        B {"$a",'x,y'}
        B $'x\ty\x41\101\'z'
        B $"x y"
        B "${list[@]}"
        B ${list[@]}
        B "${list[*]}"
        B "${list[@]:1}"
        B "${list[@]/x/z}"
        B "${@:2}"
        B "${@:1:1}"
        B "${@: -1}"
        B "${!list[@]}"
        ${1+"$@"}
        x\⏎y
        B "${list[@]/#/x}"
        B "${!li@}"
        ""$@
        "$0"
        "$PWD"
    """),
    "EXPANSION": rows(r"""
        ${@NAME}
        ${@NAME:-@OPERAND}
        ${@NAME-@OPERAND}
        ${@NAME:+@OPERAND}
        ${@NAME+@OPERAND}
        ${@VAR:=@OPERAND}
        ${@NAME:?}
        ${@NAME%@PATTERN}
        ${@NAME%%@PATTERN}
        ${@NAME#@PATTERN}
        ${@NAME##@PATTERN}
        ${#@NAME}
        $#
        $((1 + 2))
        $((c = 2))
        $(@PRINTER)
        $(@PRINTER)
        $(@PRINTER)
        $( @LIST; @PRINTER)
        `echo $@NAME`
        B ${@NAME/@PATTERN/z}
        B ${@NAME//@PATTERN}
        B ${@NAME/#x/z}
        B ${@NAME/%y/"$b"}
        B ${@NAME:1}
        B ${@NAME:1:2}
        B ${@NAME: -2}
        B ${@NAME^^}
        B ${@NAME,}
        B ${list[1]}
        B ${list[0]:-x}
        B ${list[-1]}
        B ${list}
        B ${HOME:0:-1}
        B ${@NAME@Q}
        B ${list[@]:-x}
        B ${list[*]%y}
        ${@:-x}
        ${*:+x}
        $?
        B ${#list[@]}
        B $(pointer=@VAR; echo "${!pointer}")
    """),
    "OPERAND": ["x", "", "x y", '"x y"', "$@NAME", '"$@NAME"', "~/x", "@EXPANSION", '"$@"', "'x'", "d/*"],
    "PATTERN": ["x", "y", "*y", "x*", ".*", "*.", "?", "[x-y]", "[!x]", '"*"', "\\/*", '"$b"', "$b", "*"],
    "PRINTER": rows(r"""
        echo x
        echo @WORDS
        echo @WORDS
        echo -n @WORD
        B echo -e 'x\ty\n' @PLAIN
        B echo -e 'x\0101\cy'
        printf '%s\n' @WORDS
        printf '%s:%s\n' @WORDS
        printf '%s\0' @PLAIN @PLAIN
        printf 'x%%%3s|%-3s|%.1s|%d\n' x y xy 2
        printf %b 'x\ny'
        B printf '%q ' @PLAIN
        pwd
        cd @FOLDER && pwd
        dirname -- @WORD
        basename -- @WORD
        basename u/w.z .z
        realpath d/..
        readlink -f .
        mktemp -d ~/out/XXXXXX
        cat k.txt
        B cat <<< @WORD
        echo @WORD | cat
        echo @WORD | tee ~/out/copy
        printf '%s\n' @WORDS | sort
        find . -name '*.txt'
        find d -type f | grep n | head -1
        mark @N
        { @PRINTER; @PRINTER; }
        if @TEST; then @PRINTER; fi
        for b in @WORDS; do echo "$b"; done
        echo x >&2
        echo x; exit; echo y
        @TEST && echo x || echo y
        cat ~/out/none
        ls d
        ls *.txt
        basename -a u/v w/
        dirname u//v/ w
        B echo "$(<k.txt)"
        echo x 2>&1
        echo x >/dev/null
        sh -c 'echo "$1"' sh @WORD
    """),
    "FOLDER": ["d", "d/e", "./d/", "d/..", "~", "~/work", '"$HOME/work/d"', "'s p'", "nowhere", ".", '""'],
    "LIST": ["@STATEMENT", "@STATEMENT; @STATEMENT", "@STATEMENT\n@REPORT", "@CHANGE; @STATEMENT; @REPORT"],
    "STATEMENT": ["mark @N", "@MARK", "@MARK", "@CHANGE", "@CHANGE", "@COMPOUND", "@COMPOUND", "@INDIRECT"],
    "MARK": rows(r"""
        mark @N @WORDS
        mark @N @WORDS
        mark @N @WORDS
        'ma'\rk @N @WORD
        @VAR=@WORD mark @N @WORD
        2>/dev/null mark @N >~/out/log @WORD
        tool=mark; "$tool" @N @WORD
        ${none:-mark} @N @WORD
        $(echo mark) @N @WORD
        "$(command -v mark)" @N @WORD
        command mark @N @WORD
        (exec mark @N @WORD)
        B {mark,@N} @WORD
        B time -p mark @N @WORD
        B builtin command -- mark @N @WORD
        @WRAPPER mark @N @WORDS
        @WRAPPER @WRAPPER mark @N @WORD
    """),
    "WRAPPER": rows(r"""
        env
        env a=x b='y z'
        env -u a --
        env -C d
        env --chdir=d c=y
        env -i PATH="$PATH" HOME="$HOME"
        env -S 'a=y nice'
        timeout 60
        timeout -k 60 -s TERM 1m
        timeout --sig=TERM --foreground -- 60
        nice
        nice -n 1
        nice -1
        nice --adjustment 1
        ionice -c 2 -n7
        nohup
        chrt -o 0
        taskset -c 0
        setsid -w
        stdbuf -oL -e 0
        flock -s ~/out/lock
        flock -s -w 60 ~/out/lock
        \time -f '' -o ~/out/time
    """),
    "CHANGE": rows(r"""
        @VAR=@WORD
        @VAR=@WORD
        @VAR=@WORD @VAR=@WORD
        @VAR=y:~/x
        B @VAR+=@WORD
        export @VAR
        export a b c
        B export @VAR=@WORD
        B export -n @VAR
        B declare @VAR=@WORD
        B declare -x @VAR=@WORD
        B local @VAR=@WORD
        B local @VAR
        B ( readonly c; export c=y; @REPORT )
        B declare -u b
        B declare -n reference=@VAR; reference=@WORD
        unset @VAR
        B list=(@WORDS)
        B list+=(@WORD)
        B list[1]=@WORD
        B list[3]=@WORD
        B declare -a list=(@WORDS)
        B unset 'list[0]'
        B unset list
        B list=x
        B list=([1]=x [0]=y)
        B list[0]+=y
        B declare -i c=1+1
        B typeset -g @VAR=@WORD
        B read -r <<< @WORD; a=$REPLY
        read -r a b <k.txt
        set @PLAIN y
        set -- "$@" @WORD
        B ( exec <<< @WORD; read -r a; @REPORT )
        B shopt -s inherit_errexit
        B printf -v @VAR %s- @WORD
        B read -r a b <<< @WORD
        B IFS=: read -r a b c <<< @WORD
        B read @VAR < <(@PRINTER)
        B read -ra list <<< @WORD
        B mapfile -t list < <(@PRINTER)
        B let c=1+1
        B ((c = 3))
        : @WORD
        set -- @WORDS
        set --
        shift
        shift 2
        IFS=:
        IFS=' .'
        IFS=
        unset IFS
        set -e
        set +e
        set -u
        set -a
        set -f
        B set -euo pipefail
        B shopt -s lastpipe
        B shopt -s nullglob
        cd @FOLDER
        cd @FOLDER
        cd @FOLDER || exit
        cd -- @FOLDER
        cd
        cd -
        B pushd @FOLDER
        B pushd @FOLDER >/dev/null; @STATEMENT; popd
        B popd
        B pushd
        B pushd +1
        B pushd -n d
        cd d/e && cd ..
        trap - EXIT
        B declare -A map; map[x]=@WORD; map[0]=y; a=${map[x]}
        B list=()
        @TEST && @JUMP
        @TEST || @JUMP
    """),
    "JUMP": ["true", "break", "continue", "break 2", "continue 2", "return", "return 1", "exit", "exit 1"],
    "TEST": rows(r"""
        mark @N
        mark @N @WORD
        true
        false
        [ -n "$@NAME" ]
        [ -z "$@NAME" ]
        [ -n $@NAME ]
        [ "$@NAME" = @PLAIN ]
        [ @WORD != @WORD ]
        [ ! -d @FOLDER ]
        [ $# -gt 1 ]
        [ "$@NAME" -eq 2 ]
        [ "x$@NAME" = x ]
        [ "" != "$@NAME" ]
        B [[ $@NAME < y || ( @WORD ) ]]
        [ "${@NAME:-}" ]
        [ ! @WORD ]
        [ -z "${@VAR+x}" ]
        [ -n "${@VAR:-x}" ]
        B [[ -v @VAR ]]
        ! @TEST
        shift
        read -r c
        eval @CODE
        test -n "$a" -a -z "$b" -o "$c" = x
        B [[ $@NAME == @PATTERN ]]
        B [[ -z $@NAME || ! $@NAME != @WORD && -n $c ]]
        B [[ $@NAME =~ ^x ]]
        B (( $# > 1 ))
        cd @FOLDER
        @VAR=$(@PRINTER)
        { @LIST; }
        ( @LIST )
    """),
    "COMPOUND": rows(r"""
        { @LIST; }
        ( @LIST )
        { @LIST; } >~/out/log 2>&1
        { @LIST; } <k.txt
        { @LIST; } & wait
        B { coproc { mark @N "$a" >/dev/null; }; wait; }
        @TEST && @STATEMENT
        @TEST || @STATEMENT
        @TEST && @TEST || @STATEMENT
        ! @TEST && @STATEMENT
        { @STATEMENT; } | { @STATEMENT; }
        B mark @N |& @TEST
        if @TEST; then @LIST; fi
        if @TEST⏎then @LIST⏎elif @TEST; then @LIST; else @LIST; fi
        case @WORD in @PATTERN) @LIST;; (@PATTERN|'') @LIST;; esac
        case $@NAME in @PATTERN) @LIST;; *) @LIST;; esac
        B case @WORD in @PATTERN) @LIST;& y) @LIST;;& *) @LIST;; esac
        for @VAR in @WORDS; do @LIST; done
        for @VAR in @WORDS; do @REPORT; @CHANGE; done
        for @VAR do @LIST; done
        B for ((i@N = 0; i@N < 2; i@N++)); do @LIST; done
        n@N=; while [ "$n@N" != xx ]; do n@N=${n@N}x; @LIST; done
        n@N=; until [ "$n@N" = xxx ]; do n@N=${n@N}x; @REPORT; @CHANGE; done
        while true; do @MARK; break; done
        ( while [ $# -gt 0 ]; do mark @N "$1"; shift; done )
        ( set -- -x -y @PLAIN z; while getopts xy: c; do mark @N "$c"; done; shift $((OPTIND - 1)); @REPORT )
        { @PRINTER; } | while read -r a b; do @REPORT; done
        { @PRINTER; } | while IFS= read -r a; do @LIST; done
        { @PRINTER; } | { read a; read b; @REPORT; }
        B while read -r a; do @LIST; done < <(@PRINTER)
        B find . -type f -print0 | while IFS= read -rd '' a; do @REPORT; done
        B cat <( @LIST )
        B { echo x > >( @LIST ); } >/dev/null
        { cat <<E@N⏎x $(mark @N "$a") `mark @N`⏎E@N⏎}
        { cat <<'E@N'⏎$(mark @N)⏎E@N⏎}
        { read -r a b <<-E@N⏎⇥$@NAME \$y "z"⏎⇥E@N⏎}
        { : # mark @N⏎}
    """),
    "INDIRECT": rows(r"""
        @CALL
        f@N() { @LIST; }; f@N @WORDS
        f@N() { @CHANGE; @REPORT; }; @VAR=@WORD f@N @WORD; f@N
        f@N() ( @LIST ); f@N @WORDS || @STATEMENT
        f@N() { @PRINTER; }; mark @N "$(f@N @WORDS)"
        B function f@N { local a=@WORD b; @LIST; @CALL; }; f@N @WORDS
        B f@N() { @LIST; }; export -f f@N; bash -c 'f@N x'
        B shopt -s expand_aliases; alias g@N='mark @N $a'; eval 'g@N y'
        eval @CODE
        code=@CODE; eval "$code"
        text='x "y z"'; eval mark @N "$text"
        trap @CODE EXIT
        f@N() { [ $# -gt 0 ] || return; mark @N "$1"; shift; f@N "$@"; }; f@N u v w @WORDS
        printf '%s\n' '#!/bin/sh' @SH_CODE >~/out/@N.sh; chmod +x ~/out/@N.sh; ~/out/@N.sh @WORDS
        B printf '%s\n' @CODE >~/out/@N.sh; source ~/out/@N.sh @WORDS
        B { @PRINTER; } >~/out/@N.txt; xargs -a ~/out/@N.txt @BATCHING mark @N
        { @PRINTER; } | xargs -0 -I % mark @N % y
        B ( trap 'mark @N "$a"' ERR; a=x; false; a=y )
        f@N() { mark @N; }; @TEST && unset -f f@N; f@N
        B f@N() { @TEST && local a; @CHANGE; }; f@N @WORDS
        B f@N() { a=y; local a; @REPORT; }; f@N; @REPORT
        ( mark() { command mark @N y; }; mark 0 )
        @VAR=@WORD eval @CODE
        B f@N() { @LIST; }; @VAR=$(f@N @WORD)
        bash -c @BASH_CODE
        bash -euc @BASH_CODE name @WORDS
        @VAR=@WORD bash --norc -o pipefail -c -- @BASH_CODE name @WORD
        @WRAPPER bash -c @BASH_CODE name @WORD
        sh -c @SH_CODE sh @WORDS
        dash -ec @SH_CODE sh @WORD
        flock -s ~/out/lock -c @SH_CODE
        printf '%s\n' @FED_CODE | bash -s -- @WORD
        { bash <<'E@N'⏎@MARK⏎E@N⏎}
        { text=y; sh <<E@N⏎mark @N $text "\$a"⏎E@N⏎}
        B bash <<< @FED_CODE
        B source <(printf '%s\n' @CODE)
        printf '%s\n' @CODE >~/out/@N.sh; . ~/out/@N.sh
        printf '%s\n' @BASH_CODE >~/out/@N.sh; bash ~/out/@N.sh @WORDS
        echo 'a=y' >~/out/@N.sh; echo 'mark @N $a' >>~/out/@N.sh; cat ~/out/@N.sh | sh
        { @PRINTER; } >~/out/@N.txt; mark @N "$(cat ~/out/@N.txt)"
        { @PRINTER; } | xargs @BATCHING mark @N @PLAIN
        { @PRINTER; } | xargs -I{} mark @N x{} {}
        { @PRINTER; } | xargs @BATCHING @WRAPPER mark @N
        { @PRINTER; } | xargs @BATCHING sh -c 'mark @N "$1" "$2"' sh
        find . -name '*.txt' -print0 | xargs -0 mark @N
        find d -type f -exec mark @N {} x \;
        find . -name '*.txt' -exec @WRAPPER mark @N {} +
        find . -name '*.log' -execdir mark @N {} \;
        find d -name '*.txt' -exec sh -c @SH_CODE sh {} +
    """),
    "BATCHING": ["", "", "-r", "-n1", "-n 2", "-L1", "-0", "-d :", "-d '\\n'", "-P2 -n1", "-E y"],
    # A shell that reads its script from standard input must not have it eaten.
    "FED": ["{ @LIST; } </dev/null"],
}
QUOTED = {"CODE": "LIST", "BASH_CODE": "LIST", "SH_CODE": "LIST", "FED_CODE": "FED"}
# Inside a substitution, bash 5.2 itself loses the `;` that follows a command with a heredoc.
HEREDOCS = {"<<E", "<<'E", "<<-E"}
SLOT = re.compile("@(" + "|".join(sorted([*TABLES, *QUOTED, "CALL", "N"], key=len, reverse=True)) + ")")
DEEPEST = 7


class Script:
    """Each slot has a place in the tree of templates. One in `pruned` takes its table's simplest."""

    def __init__(self, seed, lacking=(), pruned=(), tables=TABLES):
        """`tables` are those of the outermost shell. A child shell's code is from TABLES."""
        self._seed, self._pruned, self._tables = seed, pruned, tables
        self._count = 0
        self._functions = []
        self.places = []
        self.text = self._fill("SCRIPT", (), frozenset(lacking))

    def _fill(self, slot, place, banned):
        """A template that holds any of the `banned` texts gives way to the simplest."""
        if slot in QUOTED:
            banned = {"SH_CODE": banned | {"B "}, "CODE": banned}.get(slot, banned - {"B "})
            outer = self._tables
            self._tables = outer if slot == "CODE" else TABLES
            text, self._tables = self._fill(QUOTED[slot], place, banned), outer
            return shlex.quote(text)
        chance = random.Random(f"{self._seed}{place}")
        if slot == "CALL":
            return f"{chance.choice(self._functions)} x" if self._functions else ":"
        template = chance.choice(self._tables[slot])
        if place in self._pruned or len(place) > DEEPEST or any(text in template for text in banned):
            template = self._tables[slot][0]
        elif template != self._tables[slot][0]:
            self.places.append(place)
        self._count += 1
        number = str(self._count)
        if re.search(r"[$<>]\(", template):
            banned |= HEREDOCS
        parts = SLOT.split(template.removeprefix("B "))
        for index in range(1, len(parts), 2):
            parts[index] = (
                number if parts[index] == "N" else self._fill(parts[index], (*place, index), banned)
            )
        if "f@N" in template:
            self._functions.append(f"f{number}")
        return "".join(parts)
