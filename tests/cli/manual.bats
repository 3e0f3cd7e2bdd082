#!/usr/bin/env bats
# --help, the manual and the completion describe the same program.

load helpers

setup() {
	common_setup
	# shellcheck source=completion/coztrace
	source "$ROOT/completion/coztrace"
}

long_options() {
	grep -oE -- '--[a-z][a-z-]+' | sort -u
}

help_options() {
	./coztrace "$@" --help | grep -E '^ +-' | cut -c1-29 | long_options
}

# manual_options SECTION: the options that head its paragraphs.
manual_options() {
	sed -n "/^\.SH $1\$/,/^\.SH /p" "$ROOT/man/coztrace.1" | grep -A1 '^\.TP' | sed 's/\\f.//g; s/\\-/-/g' | long_options
}

# offered WORD...: the completions of the last word.
offered() {
	COMP_WORDS=(coztrace "$@")
	COMP_CWORD=$#
	_coztrace || true
	printf '%s\n' "${COMPREPLY[@]}"
}

@test "the options of a recording" {
	assert_equal "$(manual_options OPTIONS)" "$(help_options)"
	assert_equal "$(offered -- | sort)" "$(help_options)"
}

@test "the options of report and doctor" {
	for command in report doctor; do
		assert_equal "$( (manual_options "${command^^}" && echo --help --version) | long_options)" \
			"$(help_options $command)"
		assert_equal "$(offered $command -- | sort)" "$(help_options $command)"
	done
}

@test "the completion knows values, and leaves the program's arguments alone" {
	assert_equal "$(offered --by f)" function
	assert_equal "$(offered --event = cy)" cycles
	assert_equal "$(offered --progress a.c : 12 --wai)" --waits
	assert_equal "$(offered ./app --wai)" ""
	run offered repo
	assert_line report
}

@test "--help fits 80 columns" {
	for command in "" report doctor; do
		assert [ "$(./coztrace ${command:+"$command"} --help | wc -L)" -le 80 ]
	done
}

@test "the manual pages are clean" {
	needs_program mandoc
	run -0 mandoc -T lint "$ROOT"/man/coztrace.1 "$ROOT"/man/coztrace-profile.5
	assert_output ""
}
