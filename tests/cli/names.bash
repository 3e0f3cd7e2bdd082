# Shared by the tests of what time is put down to: `load names`, after `load helpers` and `load report`.

# record ARGUMENT...: the program's output is left in ./output, and the messages in ./messages.
record() {
	rm -f coztrace.jsonl
	./coztrace "$@" >output 2>messages || fail "$(cat messages)"
}

# The commonest place in the profile's table of samples, which counts each for its innermost site.
most_sampled() {
	jq -rs 'map(select(.type == "samples" and .location)) | max_by(.count) | .location' coztrace.jsonl
}

visits() {
	jq -s --arg name "$1" 'map(select(.type == "runtime")) | last | .visits[$name]' coztrace.jsonl
}

# has_function NAME [REPORT ARGUMENT]...
has_function() {
	run query '.results[].function' --by function "${@:2}"
	assert_line "$1"
}
