# cmdguard-launcher-v1. Written by `cmdguard install`; each registered hook sources it.
[ -x @PYTHON@ ] && [ -r @SITE@/cmdguard/_hook.py ] && exec @PYTHON@ -I -S -X utf8 -c 'import sys; sys.path += ['"'"'@SITE@'"'"']; from cmdguard._hook import main; main()'
