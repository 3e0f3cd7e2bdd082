# Shared by the tests of coztrace report: `load report`, after `load helpers`.

# query FILTER ARG...: the JSON report through jq, in which `pct` rounds a fraction to half a percent.
query() {
	./coztrace report --json "${@:2}" | jq -r "def pct: . * 200 | round / 2 + 0; $1"
}

warnings() {
	query '[.warnings[].kind] | join(" ")' "$@"
}

assert_fits_80_columns() {
	refute_output --regexp $'[^\n]{81}'
}
