#compdef xform
# Completion of xform for zsh. In ~/.zshrc, after compinit: eval "$(xform completion zsh)"
_xform() {
  local -a candidates
  candidates=(${(f)"$(${~words[1]} __complete "${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
  compadd -a candidates || _files
}
if [[ $funcstack[1] == _xform ]]; then
  _xform "$@"
else
  compdef _xform xform
fi
