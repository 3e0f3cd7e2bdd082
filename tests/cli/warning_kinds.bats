#!/usr/bin/env bats
# The manual lists the kinds of warning that the source has, and no others.

load helpers

# A kind is the first string in a call of a function named warn or ...notice, before the message.
kinds_in_source() {
	find "$ROOT/src" -name '*.c' -exec cat {} + | tr -s '\n\t' ' ' |
		grep -oP '\b(warn|\w*notice\w*)\([^"();]*"\K[a-z]+(-[a-z]+)*(?=",)' | sort -u
}

kinds_in_manual() {
	# shellcheck disable=SC2016
	sed -n '/^## Warnings/,/^## /p' "$ROOT/docs/reading-a-report.md" |
		grep -oP '^\| \K`[^|]*' | grep -oP '[a-z-]+' | sort
}

@test "the manual lists each kind of warning once" {
	assert_regex "$(kinds_in_source)" $'\nthin-support\n.*\nunpausable-thread\n'
	assert_equal "$(kinds_in_manual)" "$(kinds_in_source)"
}
