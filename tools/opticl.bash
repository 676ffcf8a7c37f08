# shellcheck shell=bash
# Completion for bash, and for zsh through bashcompinit. It reads the command's own help, so plugins complete too.
_opticl() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} depth=1 help words=
  [[ ${COMP_WORDS[1]} == simulate ]] && depth=2
  help=$("${COMP_WORDS[0]}" "${COMP_WORDS[@]:1:COMP_CWORD > depth ? depth : COMP_CWORD - 1}" --help 2>/dev/null)
  if [[ $word == -* ]]; then
    words=$(grep -oE -- '--[a-z][a-z0-9-]*' <<<"$help")
  elif ((COMP_CWORD <= depth)); then
    words=$(awk '/^  [a-z]/ {print $1}' <<<"$help")
  elif [[ $before == --* ]]; then
    words=$(awk -v flag="$before" '$1 == flag && $2 ~ /\|/ {gsub(/\|/, " ", $2); print $2}' <<<"$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _opticl opticl
