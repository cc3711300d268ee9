#compdef baremetalctl
# zsh completion for baremetalctl. Load it after compinit with: eval "$(baremetalctl completion zsh)"
# Or save it as _baremetalctl in a directory of $fpath.

_baremetalctl() {
  local program=${(Q)words[1]}
  local -a candidates
  candidates=(${(f)"$("${program/#\~/$HOME}" __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
  if [[ $candidates[1] == :files ]]; then
    compset -P 1 '-*='
    _files
  else
    candidates=("${(@)candidates/$'\t'/:}")
    _describe baremetalctl candidates
  fi
}

# From $fpath, this file is the body of the function, and its first call must complete too.
if [[ $funcstack[1] == _baremetalctl ]]; then
  _baremetalctl "$@"
else
  compdef _baremetalctl baremetalctl
fi
