# Completion of xform for fish. In config.fish: xform completion fish | source
function __xform_candidates
    set -g __xform_found (xform __complete (commandline -cp | string collect) 2>/dev/null)
    set -q __xform_found[1]
end
complete -c xform -f -n __xform_candidates -a '$__xform_found'
