# Completion for gpulua. The options and the commands are read from its --help.
# shellcheck shell=bash

_gpulua() {
    local program=$1 word=$2 previous=$3 typed command="" commands words
    commands=$("$program" --help | sed -n '/^commands/,/^$/s/^  \([a-z]*\) .*/\1/p')
    for typed in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $typed == *.lua && -z $command ]] && return # what follows is the script's
        [[ -z $command && $'\n'$commands$'\n' == *$'\n'$typed$'\n'* ]] && command=$typed
    done

    if [[ $previous == --device ]]; then
        words="cpu cuda emu"
    elif [[ $word == -* ]]; then
        words=$("$program" ${command:+"$command"} --help | sed -n 's/^  \(-., \)\?\(--\?[a-zA-Z][a-z-]*\).*/\2/p')
    elif [[ $command == help ]]; then
        words=$("$program" help --stubs | sed -n 's/^function \(gpu\.\|[A-Za-z]*:\)\([^(]*\).*/\2/p')
    elif [[ $command == problems || $previous == judge ]]; then
        words=$("$program" problems | cut -d ' ' -f 1)
    elif [[ -z $command ]]; then
        words=$commands
        compopt -o filenames -o plusdirs 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -f -X '!*.lua' -- "$word")
    fi
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "${words:-}" -- "$word")
}

complete -o default -F _gpulua gpulua
