"""The recipes that make would run. They are only ever read."""

import pytest

from cmdguard._analysis.tasks.make.makefile import all_recipes, recipes
from cmdguard._core.model import LimitExceeded
from tests.analysis.languages.scans import CONTEXT, mutations, show, table

MAKEFILES = table(r"""
.PHONY: b¶a: b c¶→@echo a¶b c: a¶→-echo $@¶d:¶→echo d ==> echo b | echo c | echo a
.DEFAULT_GOAL := b¶a: ; echo a¶b: ; echo b # c ==> echo b # c
A = $(B)¶C := $(B)x¶B = 1¶B ?= 2¶B += 3¶a:¶→echo $(A) ${C} $$D ==> echo 1 3 ?x $D
GIVEN = no¶a:¶→$(RM) $(GIVEN) $(HOME) $(CURDIR) $(OUT) ==> rm -f yes /home/u /p /out
S = a.c b.c¶p: $(S:.c=.o)¶→ld $^¶%.o: %.c¶→cc $< $* ==> cc a.c a | cc b.c b | ld a.o b.o
ifeq ($(GIVEN),yes)¶A = 1¶else¶A = 2¶endif¶a:¶→echo $(A) ==> echo 1
a:¶ifdef CI¶→echo 1¶else¶→echo 2¶endif ==> echo 1 | echo 2
define F¶@echo $(1)¶echo 2¶endef¶a:¶→$(call F,x) ==> echo x | echo 2
A := $(shell date)¶B = $(shell unused)¶a:¶→echo $(A) $(word 1,b) ==> date | echo ? ?
a: D = x¶a: b¶b:¶→echo $(foreach v,1 2,$(D)$(v)) ==> echo x1 x2
include other.mk¶a:¶→echo a ==> echo other
A = $(A)¶a:¶→echo $(A) ==> echo ?
""")


def make(text, *targets):
    return recipes(text, targets, {"GIVEN": "yes"}, CONTEXT, {"other.mk": "o:\n\techo other"}.get)


@pytest.mark.parametrize(("text", "expected"), MAKEFILES)
def test_recipes(text, expected):
    text = text.replace("→", "\t")
    for saved in (text, text.replace("\n", "\r\n")):
        assert " | ".join(show(recipe.command) for recipe in make(saved)) == expected


def test_in_a_large_build_one_unknown_name_stands_for_the_rest():
    flags, objects = (
        " ".join(f"{start}{n}{end}" for n in range(600)) for start, end in (("-I", ""), ("f", ".o"))
    )
    text = f"A = {flags}\nB = $(A) $(A) $(A) $(A)\nall: {objects}\n\tlink\n%.o: %.c\n\tcc $< $(B)"
    starts = [show(recipe.command).partition(" -")[0] for recipe in make(text)]
    assert (starts[0], *starts[-2:]) == ("cc f0.c", "cc ?", "link")


def test_lines_that_share_a_shell():
    assert [show(r.command) for r in make("a:\n\tcd b; \\\n\tls\n\tpwd")] == ["cd b; \\\nls", "pwd"]
    assert [show(r.command) for r in make(".ONESHELL:\na:\n\tcd b\n\t@ls")] == ["cd b\nls"]


def test_only_an_undefined_variable_may_be_empty():
    pieces = make("a:\n\tls $(NO)/$(word 1,b)")[0].command
    assert [piece.may_be_empty for piece in pieces if piece.kind == "unknown"] == [True, False]


def test_recipe_spans():
    text = "include other.mk\na b:\n\t@ls\n%.o:\n\tcc $@\n"
    assert [text[r.start : r.end] for r in make(text, "o", "a")] == ["include other.mk", "@ls"]
    assert [(r.target, show(r.command)) for r in all_recipes(text, CONTEXT)] == [("a", "ls"), ("%.o", "cc ?")]


def test_expansion_is_bounded():
    text = "A0 = x\n" + "".join(f"A{n + 1} = $(A{n})$(A{n})\n" for n in range(40)) + "a:\n\techo $(A40)"
    with pytest.raises(LimitExceeded):
        make(text)


def test_no_makefile_raises():
    for text in mutations([text.replace("→", "\t") for text, _ in MAKEFILES], 500, seed=1):
        assert all(0 <= r.start <= r.end <= len(text) for r in make(text) + all_recipes(text, CONTEXT))


def test_a_hash_in_a_reference_starts_no_comment(own, fired):
    (own.project / "Makefile").write_text(
        "DIR := $(subst #,r,s#c)# src\nOUT := $(shell sed -e 's#a#b#' x) # (\nclean:\n\trm -rf $(DIR)\n"
    )
    assert fired("make clean") == {"files.uncommitted-work"}
