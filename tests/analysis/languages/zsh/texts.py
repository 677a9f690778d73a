"""Our own zsh and fish texts, and seeded mutations of them."""

import random
from pathlib import Path

DATA = Path(__file__).parent / "data"
SIGNS = [
    *"'\"`$(){}[]<>;|&#^~=:*?!,/\\ \n",
    *"${ ${( $( =( (( )) [[ ]] () ;; &! >! <-> (N) (e: :h [1] **/".split(),
]
SIGNS += [f" {word} " for word in "always do done else end esac fi for function if in repeat then".split()]


def cases(shell):
    lines = (DATA / f"{shell}.txt").read_text(encoding="utf-8").splitlines()
    return [tuple(line.split(" | ", 1)) for line in lines if line and not line.startswith("#")]


def mutations(shell, count, seed, changes=2):
    chance, texts = random.Random(seed), [command for _, command in cases(shell)]
    for _ in range(count):
        text = chance.choice(texts)
        for _ in range(chance.randint(1, changes)):
            at, other = chance.randrange(len(text) + 1), chance.choice(texts)
            piece = chance.choice(SIGNS) if chance.random() < 0.7 else other[chance.randrange(len(other)) :]
            text = text[:at] + piece + text[at + chance.choice((0, 0, 1, 5)) :]
        yield text
