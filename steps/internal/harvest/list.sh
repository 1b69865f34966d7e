# Prints the host's time, and defines list, which prints a line for each file that its
# arguments are or hold: when it was written, its size, what it is on disk, and its name.
# Given: $inside, a glob for the names of the files in a folder.
export LC_ALL=C
date +%s

if stat -c %s / >/dev/null 2>&1; then
	option=-c format='%Y %s %d:%i %n'
else
	option=-f format='%m %z %d:%i %N'
fi

# What earlier runs have kept is not this try's.
kept='( -name .seatrial -o -name artifacts -exec test -f {}/../events.jsonl ; )'

is_run() { [ -d "$1/artifacts" ] && [ -f "$1/events.jsonl" ]; }

folders() {
	printf '%s\n' "$@"
	find -H "$@" -mindepth 1 $kept -prune -o -type d -print
}

list() {
	# A glob that matches nothing stays as it is.
	[ $# -gt 1 ] || [ -e "$1" ] || return 0

	find -H "$@" -prune -type f -exec stat -L "$option" "$format" {} +
	find -H "$@" -mindepth 1 $kept -prune -o -name "$inside" \( -type f -o -type l -exec test -f {} \; \) -exec stat -L "$option" "$format" {} +
}
