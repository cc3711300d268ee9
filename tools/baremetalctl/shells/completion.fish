# fish completion for baremetalctl. Load it with: baremetalctl completion fish | source

function __baremetalctl_candidates
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~' -- $HOME $words[1])
    set -e words[1]
    command -q $program; and $program __complete $words "$current" 2>/dev/null
end

complete -c baremetalctl -e
complete -c baremetalctl -f -a '(__baremetalctl_candidates | string match -v :files)'
complete -c baremetalctl -F -n 'contains :files (__baremetalctl_candidates)'
