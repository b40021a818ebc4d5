# shellcheck shell=bash
# Bash completion for rocprofctl, rocprofd and rocprofd-vgpu. It asks their --help, so it knows
# exactly the commands and flags that they have.

_rocprofd_subcommands() { sed -n '/^Subcommands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p' <<<"$1"; }

# A line for each flag: its names, and then its type if it takes a value.
_rocprofd_flags() {
  sed -En 's/\{false\}| (Needs|Excludes):.*//g; s/^  (-[^ ]+)( [A-Z[][^ ]*)?.*/\1\2/p' <<<"$1"
}

_rocprofd() {
  local cur prev words cword split
  _init_completion -s || return

  local command=("${words[0]/#\~/$HOME}") help flags i
  help=$("${command[@]}" --help 2>/dev/null) || return
  flags=$(_rocprofd_flags "$help")
  for ((i = 1; i < cword; i++)); do
    if [[ ${words[i]} == -- ]]; then
      # _command_offset counts words as the shell splits them, also at = and :.
      local dashes=1
      until [[ ${COMP_WORDS[dashes]} == -- ]]; do ((dashes++)); done
      _command_offset $((dashes + 1))
      return
    elif _rocprofd_subcommands "$help" | grep -qxF -- "${words[i]}"; then
      command+=("${words[i]}")
      help=$("${command[@]}" --help 2>/dev/null)
      flags+=$'\n'$(_rocprofd_flags "$help")
    fi
  done

  local names type choices all=
  while read -r names type; do
    all+=" ${names//,/ }"
    [[ $type && ,$names, == *,"$prev",* ]] || continue
    case $type in
      *\{*\}*)
        choices=${type#*\{} choices=${choices%%\}*}
        mapfile -t COMPREPLY < <(compgen -W "${choices//,/ }" -- "$cur")
        ;;
      DIR*) _filedir -d ;;
      FILE* | PATH*) _filedir ;;
    esac
    return
  done <<<"$flags"
  [[ $split == true ]] && return

  if [[ $cur == -* || $help != *$'\n'@(Subcommands|Positionals):* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$all" -- "$cur" | sort -u)
  elif [[ $help == *$'\n'Subcommands:* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$(_rocprofd_subcommands "$help")" -- "$cur")
  else
    _filedir
  fi
}

complete -F _rocprofd rocprofctl rocprofd rocprofd-vgpu
