#!/usr/bin/env bats
# What must not be averaged is left out, or gets a warning.

load helpers
load report
load names

setup() {
	common_setup
}

# coz_experiment SPEEDUP MILLISECONDS POINT
coz_experiment() {
	printf 'experiment\tselected=a.c:1\tspeedup=%s\tduration=%s000000\tselected-samples=200\n%b\n' "$@"
}

# coz_file POINT: a line that is a fifth of the time.
coz_file() {
	printf 'startup\ttime=1\n'
	for jitter in 0 2 4; do
		coz_experiment 0.00 $((998 + jitter)) "$1"
		coz_experiment 0.50 $((898 + jitter)) "$1"
	done
}

@test "a baseline of Coz's in an idle phase is left out" {
	coz_file 'throughput-point\tname=request\tdelta=100' >profile.coz
	refute_regex "$(warnings profile.coz)" idle-phase
	coz_experiment 0.00 64000 'throughput-point\tname=request\tdelta=1' >>profile.coz
	assert_equal "$(query '.results[0].slope | pct' profile.coz)" 20
	assert_regex "$(warnings profile.coz)" idle-phase
}

@test "requests that never leave a latency point of Coz's get a warning" {
	coz_file 'latency-point\tname=request\tarrivals=100\tdepartures=100\tdifference=1' >sound.coz
	coz_file 'latency-point\tname=request\tarrivals=100\tdepartures=100\tdifference=41' >offset.coz
	refute_regex "$(warnings sound.coz)" latency-offset
	assert_regex "$(warnings offset.coz)" latency-offset
}

@test "runs of one command that did different work are not pooled in silence" {
	cc -O2 -g "$PROGRAMS/names/either.c" -o app
	echo a | record ./app
	echo a | ./coztrace -q ./app
	refute_regex "$(warnings)" different-workloads
	echo b | ./coztrace -q ./app
	assert_regex "$(warnings)" different-workloads
}
