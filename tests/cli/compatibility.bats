#!/usr/bin/env bats
# What has been released keeps working. The files in released/ are as they were then: add to them,
# and never change them.

load helpers
load recording

setup() {
	common_setup
	RELEASED=$BATS_TEST_DIRNAME/released
}

@test "every released option of a recording is taken" {
	build rounds
	run -0 --separate-stderr ./coztrace --no-follow-forks --progress unit=round_done \
		--begin s=long_side --end s=round_done --fast-count --by function --waits \
		--fixed-line long_side --fixed-speedup 25,50 --source-scope '%' -s '*' \
		--binary-scope MAIN -b '*' --exclude '*.none' --output one -o two --duration 1m -d 60 \
		--warmup 1ms --event cpu-clock --period 1ms --seed 3 --verbose -v --quiet -q -- ./rounds 5
	assert_output 5
	assert [ -s two ]
	run -0 --separate-stderr ./coztrace --end-to-end --runs 2 ./rounds 5
	assert_output $'5\n5'
	for option in --help -h --version -V; do
		run -0 ./coztrace --pid 1 -p 1 "$option"
	done
}

@test "every released option of report and doctor is taken" {
	local sample=$BATS_TEST_DIRNAME/profiles/format-1.jsonl
	run -0 ./coztrace report --json --html page.html --top 1 --build all --verbose -v "$sample"
	assert [ -s page.html ]
	run -0 ./coztrace report --csv - <"$sample"
	run -0 ./coztrace doctor --pid 1 -p 1 --help
}

@test "the exit statuses are as released" {
	run -7 ./coztrace -q sh -c 'exit 7'
	run -125 ./coztrace --no-such-option true
	touch plain
	run -126 ./coztrace ./plain
	run -127 ./coztrace ./absent
	run -1 ./coztrace report absent
	run -2 ./coztrace report --no-such-option
	run -2 ./coztrace doctor --no-such-option
}

@test "the JSON report of format 1 has each released field, with its value" {
	./coztrace report --json "$BATS_TEST_DIRNAME/profiles/format-1.jsonl" >now.json
	# shellcheck disable=SC2016 # the variables are jq's
	run -0 jq -c --slurpfile now now.json 'paths(type != "object" and type != "array") as $path
		| getpath($path) as $was | ($now[0] | getpath($path)) as $is
		| select(if [$was, $is] | all(type == "number") then ($was - $is | fabs) > 1e-6 else $was != $is end)
		| [$path, $was, $is]' "$RELEASED/format-1.json"
	assert_output ""
}

@test "a program that was built with the released coztrace.h is counted" {
	cat >marked.c <<-'END'
		#include <coztrace.h>
		int main(void)
		{
			for (int i = 0; i < 100; i++) {
				COZTRACE_BEGIN("scope");
				COZTRACE_END("scope");
				COZTRACE_PROGRESS_NAMED("unit");
			}
		}
	END
	cc -O2 -I"$RELEASED" -o marked marked.c
	./coztrace -q ./marked
	assert_equal "$(query "$RUNTIME | [.visits.unit, .visits.scope] | @csv")" 100,100
}
