"""The templates of `../bash/oracle_scripts.py`, with zsh's own in place of what only bash has.

They keep a script harmless in the same ways. A value is never code: the `(e)` flag and the `e` qualifier
are given only text that is written here.
"""

from tests.analysis.languages.bash.oracle_scripts import TABLES, rows

# zsh refuses these, or gives them another meaning. The last keeps a NUL in a value, which we do not follow.
ONLY_BASH = rows(r"""
    ${!
    ^^}
    ,}
    @Q}
    ;;&
    {mark,
    $"x y"
    shopt
    mapfile
    read -ra
    declare -n
    export -n
    export -f
    pushd -n
    pushd +1
    list[0]
    [0]=
    coproc
    time -p
    builtin command
    printf '%q
    "$0"
    %s\0
""")
OWN = {
    "ODD": rows(r"""
        $list
        "$list"
        x$list
        x${^list}y
        $list[1]
        "$list[2]"
        $list[-1]
        $list[2,-1]
        "${(@)list[1,2]}"
        $argv[2]
        ${=@VAR}
        $=@VAR
        ${~@VAR}
        ${(s.:.)@VAR}
        "${(@s.:.)@VAR}"
        ${(f)"$(@PRINTER)"}
        "${(@f)$(@PRINTER)}"
        ${(u)list}
        ${(Oa)list}
        ${list:#@PATTERN}
        ${(M)list:#@PATTERN}
        ${list:t}
        ${list%y}
        {1..$#}
        $@VAR{x,y}
        *(.)
        *(/)
        d/*(N)
        none*(N)
        **/*.txt
        **/*.log(.)
        *.txt(:r)
        *.txt(om[1])
        *(D.)
        (k|m).txt
        k.txt(N)
        *.txt(e:'mark @N':)
    """),
    "EXPANSION": rows(r"""
        $@NAME:h
        $@NAME:t
        ${@NAME:r}
        ${@NAME:e}
        ${@NAME:t:r}
        ${@NAME:u}
        ${@NAME:a}
        ${@NAME:h2}
        ${@NAME:s/x/z/}
        ${@VAR[1]}
        ${@VAR[2,-1]}
        $#@VAR
        $#list
        ${+@VAR}
        ${${@NAME%y}#x}
        ${${@NAME:-@OPERAND}:t}
        ${(U)@NAME}
        ${(L)@NAME}
        ${(j:,:)list}
        ${(F)list}
        ${${(s:/:)@VAR}[-1]}
        ${@NAME:#@PATTERN}
        ${@VAR::=@OPERAND}
        ${:-@OPERAND}
        ${(P)${:-@VAR}}
        ${(e):-'$(mark @N)'}
        ${list[(r)x*]}
        ${(l:5::0:)@VAR}
    """),
    "PRINTER": rows(r"""
        print -r -- @WORDS
        print -l -- @WORDS
        print -rn - @WORD
        print -f '%s:' -- @WORDS
        echo 'x\ty'
        echo -E 'x\ty'
        cat =(@PRINTER)
        echo x >~/out/copy | cat
        { echo x >~/out/one >~/out/two; cat ~/out/one; }
    """),
    "MARK": rows(r"""
        =mark @N @WORD
        noglob mark @N *.txt @WORD
        nocorrect mark @N @WORD
        time mark @N @WORD
        mark @N @WORD >!~/out/log
        eval mark @N ${(q)@VAR}
        eval mark @N ${(qq)@VAR}
    """),
    "CHANGE": rows(r"""
        list+=@WORD
        list[2]=()
        list[1,2]=(@WORDS)
        set -A list x @WORDS
        argv=(@WORDS)
        1=@WORD
        shift list
        read -rA list <<< @WORD
        echo @WORD | read -r @VAR
        print -rv @VAR -- @WORD
        typeset -A map; map=(k @PLAIN j y); a=$map[k] b=${map[none]}
        setopt shwordsplit
        setopt NULL_GLOB
        setopt no_nomatch
        setopt globsubst
        setopt ksharrays
        setopt err_exit
        unsetopt shwordsplit
        emulate -L zsh
        cd d && cd /d /d/e
        chdir @FOLDER
        integer c=1+1
    """),
    "COMPOUND": rows(r"""
        {mark @N @PLAIN }
        { @LIST⏎} always { @LIST⏎}
        for @VAR (@WORDS) @MARK
        for @VAR (@WORDS) { @LIST⏎}
        for a b in @WORDS @WORD; do @REPORT; done
        foreach @VAR (@WORDS)⏎@LIST⏎end
        repeat 2 @MARK
        repeat 2 { @LIST⏎}
        if [[ -n $@NAME ]] { @LIST⏎} else { @LIST⏎}
        if (( $# > 1 )) @MARK
        case @WORD { (x|y)*) @LIST;| *) @LIST;; }
        { { @LIST; } &! }
    """),
    "INDIRECT": rows(r"""
        () { @LIST⏎} @WORDS
        function { local a=@WORD; @REPORT⏎} @WORDS
        f@N() mark @N "$@"; f@N @WORDS
        f@N() { emulate -L sh; @REPORT; }; f@N @WORDS; @REPORT
        f@N() { { return; } always { @REPORT; @CHANGE⏎}; }; f@N @WORDS
        emulate sh -c 'mark @N $a $b'
        ( TRAPEXIT() { mark @N "$a"; }; a=y )
        zsh -fc 'mark @N $1 $@[2]' name @WORDS
        zsh -f -o shwordsplit -c 'mark @N $1' name @WORD
    """),
}
ZSH_TABLES = {
    name: [row for row in table if not any(text in row for text in ONLY_BASH)] + OWN.get(name, [])
    for name, table in TABLES.items()
}
