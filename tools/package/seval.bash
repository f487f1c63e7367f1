# shellcheck shell=bash
# Bash completion for seval. Commands and options come from its own --help, so they cannot go stale.

_seval() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} words=''
  COMPREPLY=()
  [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *' -- '* ]] || return 0
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  if ((COMP_CWORD == 1)); then
    words=$("$1" --help | sed -nE 's/^  ([a-z][a-z-]*) .*/\1/p')
  elif [[ $previous == --role ]]; then
    words='build verify'
  elif [[ $current == -* ]]; then
    words=$("$1" "$command" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*[a-z]' | sort -u)
  elif [[ $command =~ ^(why|wait)$ && $previous != -* ]]; then
    words=$(squeue --me --noheader --states=all --format=%F 2>/dev/null)
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "${current#=}")
}

complete -o default -F _seval seval
