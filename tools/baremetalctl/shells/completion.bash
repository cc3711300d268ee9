# bash completion for baremetalctl. Load it with: eval "$(baremetalctl completion bash)"

_baremetalctl() {
  local line=${COMP_LINE:0:COMP_POINT} words=() last=-1 part candidate

  # Bash also splits words at = and :, as in --store=sqlite:fleet.db. Join the parts that no space separates.
  for part in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    if [[ $last == -1 || $line == [[:space:]]* ]]; then
      last=$((last + 1))
      words[last]=
      line=${line#"${line%%[![:space:]]*}"}
    fi
    words[last]+=${line:0:${#part}}
    line=${line:${#part}}
  done

  COMPREPLY=()
  while IFS=$'\t' read -r candidate _; do
    # With no candidates, -o default completes a file name.
    [[ $candidate != :files ]] || return 0
    # Bash replaces only the last part, which is $2.
    COMPREPLY+=("${candidate#"${words[last]%"$2"}"}")
  done < <("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)

  # Bash 3 has no compopt, and so offers file names wherever nothing else fits.
  compopt +o default 2>/dev/null || true
}

complete -o default -F _baremetalctl baremetalctl
