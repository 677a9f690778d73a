"""One walk over a script in any language, which finds its calls and settles their arguments."""
