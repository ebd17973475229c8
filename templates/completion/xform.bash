# Completion of xform for bash. In ~/.bashrc: eval "$(xform completion bash)"
_xform() {
  local line=${COMP_LINE:0:COMP_POINT} candidate
  # Bash replaces only $2, which is what follows the word's last ":", "=" or "@".
  local word=${line##*[[:space:]]}
  word=${word//[\"\']/}
  local kept=${word%"$2"}
  COMPREPLY=()
  while IFS= read -r candidate; do
    COMPREPLY+=("${candidate#"$kept"}")
  done < <("${1/#\~/$HOME}" __complete "$line" 2>/dev/null)
}
complete -o default -F _xform xform
