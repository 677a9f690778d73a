# cmdguard-launcher-v2. Written by `cmdguard install`; each registered hook sources it.
[ -x @PYTHON@ ] && [ -r @SITE@/cmdguard/_hook.py ] && {
  cg_client="${XDG_DATA_HOME:-$HOME/.local/share}/cmdguard/client-v1"
  [ -s "$cg_client" ] && [ -x "$cg_client" ] && exec "$cg_client" b84313730ca41219.sock @PYTHON@ -I -S -X utf8 -c 'import sys; sys.path += ['"'"'@SITE@'"'"', '"'"'@SITE@'"'"']; from cmdguard._hook import take_over; take_over()'
  exec @PYTHON@ -I -S -X utf8 -c 'import sys; sys.path += ['"'"'@SITE@'"'"', '"'"'@SITE@'"'"']; from cmdguard._hook import main; main()'
}
