#!/usr/bin/env bats
# A program with no progress point gets one guessed.
load helpers

setup() {
	common_setup
	build misleading
}

# record COMMAND...: starts it with its messages in ./log.
record() {
	start "$@" 2>log
	RECORDING=$!
}

said() {
	grep -qs -- "$1" log
}

finish() {
	touch stop
	wait "$RECORDING"
	run cat log
}

has_experiment_on() {
	grep -qs "\"throughput-point\".*\"name\":\"$1\"" coztrace.jsonl
}

# chooses FUNCTION COMMAND...: the first choice is that function, and experiments count it.
chooses() {
	local function=$1
	shift
	record "$@"
	wait_until said "guessed the progress point"
	assert_regex "$(grep -m1 "guessed the progress point" log)" "point $function at "
	wait_until has_experiment_on "$function"
	finish
}

@test "the choice is explained, and the profile marks it as a guess" {
	chooses handle ./coztrace ./misleading plain
	assert_output --regexp '[0-9] visits/s, on [0-9]+% of the stacks; counting costs [0-9.]+%'
	assert_output --partial "to keep it, pass --progress handle"
	grep '"throughput-point"' coztrace.jsonl | grep -q '"guessed":true'
}

@test "an ordinary user gets a guess" {
	chooses handle "${AS_NOBODY[@]}" ./coztrace ./misleading plain
}

@test "a running program gets a guess" {
	start ./misleading plain
	local program=$!
	wait_until test "/proc/$program/exe" -ef misleading
	chooses handle ./coztrace -p "$program"
}

@test "a point with a few visits a second is found" {
	record ./coztrace ./misleading slow
	wait_until said "guessed the progress point"
	finish
	assert_output --partial "guessed the progress point handle at"
}

@test "the hottest function is passed over when it is too rapid" {
	chooses handle_by_mixing ./coztrace ./misleading rapid
	assert_output --partial "mix (too rapid to count)"
}

# sees_through KIND WORDS: a recording says this of that kind of program. An examination measures
# time, so a busy machine can mislead it; how often it is right is for bench/guesses to say.
sees_through() {
	for _ in {1..20}; do
		rm -f stop coztrace.jsonl log
		record ./coztrace ./misleading "$1"
		wait_until said "no function qualifies\|guessed the progress point"
		finish
		[[ $output != *"$2"* ]] || return 0
	done
	fail "never said: $2"
}

@test "a spin is passed over" {
	sees_through spin "guessed the progress point handle at"
}

@test "a bystander's loop is passed over" {
	sees_through bystander "guessed the progress point handle at"
}

@test "a turn of an event loop is passed over" {
	sees_through event-loop "guessed the progress point handle at"
}

@test "a timer is not chosen even when nothing else recurs, and the samples are shown" {
	sees_through timer "no function qualified as a progress point: on_tick (follows a clock)"
	assert_output --partial "give --progress a line or function"
	assert_output --partial "Where the samples went"
}

@test "a point that falls silent is replaced" {
	record ./coztrace ./misleading phases
	wait_until said "guessed the progress point load_record"
	touch loaded
	wait_until has_experiment_on handle
	finish
	assert_output --partial "load_record no longer follows the work"
}

@test "the workers of a prefork server get the point" {
	chooses handle ./coztrace ./misleading prefork
}

@test "a program that a script starts again keeps its point" {
	record ./coztrace sh -c './misleading plain; cd again && ../misleading plain'
	mkdir again
	wait_until said "guessed the progress point handle"
	touch stop
	local before
	before=$(grep -c '"throughput-point"' coztrace.jsonl || true)
	wait_until awk "/\"throughput-point\"/ { n++ } END { exit n < $before + 10 }" coztrace.jsonl
	touch again/stop
	finish
	assert_equal "$(grep -c "guessed the progress point" log)" 1
}

has_samples() {
	[[ $(jq -s "map(.samples | values) | last >= $1" coztrace.jsonl 2>/dev/null) == true ]]
}

@test "a breakpoint that slows the loop next to it is warned of, and root's guess avoids it" {
	record ./coztrace -v --progress handle_tightly ./misleading tight
	wait_until said "the code next to it"
	wait_until has_samples 500
	finish
	said "a breakpoint slows" || skip "breakpoints do not slow this processor"
	assert_output --partial "the breakpoint for handle_tightly slows the code next to it"

	needs_root
	rm stop coztrace.jsonl
	record ./coztrace ./misleading tight
	wait_until has_experiment_on handle_tightly
	wait_until has_samples 1500
	finish
	refute_output --partial "slows the code"
}

@test "nothing is tried during the warm-up" {
	run ./coztrace -v --warmup 1h timeout 1 ./misleading plain
	assert_output --partial "wake-ups are"
	refute_output --partial "tried "
}

@test "nothing is guessed when a point is given" {
	record ./coztrace -v --progress handle ./misleading plain
	wait_until has_experiment_on handle
	finish
	refute_output --partial "tried "
}

@test "a stripped program is told how to get debug information" {
	strip misleading
	touch stop
	run ./coztrace ./misleading plain
	assert_success
	assert_output --partial "misleading has neither line tables nor symbols"
	assert_output --partial "build it with -g"
}
