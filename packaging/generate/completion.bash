# Completion of pdx for bash. The build appends _pdx_commands and _pdx_options.
# shellcheck shell=bash

_pdx_offer() {
	mapfile -t COMPREPLY < <(compgen "$@")
}

# Completes the word $3 as the value of option $2 of command $1. Fails if the option takes none.
_pdx_value() {
	local option value choices
	while read -r option value choices; do
		[[ $option == "$2" && $value ]] || continue
		case $value in
		=) _pdx_offer -P "${3%"${3##*,}"}" -W "$choices" -- "${3##*,}" ;;
		DIR) compopt -o dirnames 2>/dev/null ;;
		*FILE* | TRACE) compopt -o default 2>/dev/null ;;
		esac
		return 0
	done < <(_pdx_options "$1")
	return 1
}

_pdx() {
	local command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]}
	local previous=${COMP_WORDS[COMP_CWORD - 1]}

	COMPREPLY=()
	# bash splits --format=csv into three words.
	if [[ $word == = ]]; then
		word=
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi

	if ((COMP_CWORD == 1)); then
		_pdx_offer -W "$(_pdx_commands) help --help --version" -- "$word"
	elif [[ $command == help ]]; then
		_pdx_offer -W "$(_pdx_commands)" -- "$word"
	elif _pdx_value "$command" "$previous" "$word"; then
		return
	elif [[ $word == -* ]]; then
		_pdx_offer -W "$(_pdx_options "$command" | grep -o '^--[^ ]*')" -- "$word"
	else
		compopt -o default 2>/dev/null
	fi
}

complete -F _pdx pdx
