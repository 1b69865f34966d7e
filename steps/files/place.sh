# Unpacks the archive on standard input into the folder $dest. Given: $dest, $id,
# $owner and $mode, and $name if the archive is one file that may take $dest as its name.
# It must do so if $unnamed is true.
#
# Nothing is put in place until the archive's last entry, "complete", has come.
# Then each file is renamed from within its final file system.
umask 022
fail() {
	echo "$*" >&2
	exit 1
}
warn() { printf 'warning: %s\n' "$*"; }

rename=
if $unnamed && [ -d "$dest" ]; then
	fail "expected a file at $dest, found a folder"
elif [ -n "$name" ] && [ ! -d "$dest" ]; then
	rename=${dest##*/}
	dest=${dest%/*}/
fi
command -v tar >/dev/null || fail "tar is not installed"
mkdir -p "$dest" && cd "$dest" || exit

stage=
near=
trap 'rm -rf ${stage:+"$stage"} ${near:+"$near"}' EXIT
trap 'exit 1' HUP INT PIPE TERM

# make_stage FOLDER. An earlier try may still hang on a stalled link. Without its stage it places nothing.
make_stage() {
	rm -rf "$1/.seatrial-$id".*
	mkdir -m 700 "$1/.seatrial-$id.$$" && stage=$1/.seatrial-$id.$$
}

# One file can be written in a folder that takes no new names, such as those of /proc/sys.
in_place=false
lone=${rename:-$name}
if make_stage "${PWD%/}" 2>/dev/null; then
	:
elif [ -n "$lone" ] && [ -f "./$lone" ] && [ -w "./$lone" ]; then
	in_place=true
	make_stage /var/tmp 2>/dev/null || make_stage /tmp || exit
elif [ -w . ]; then
	make_stage "${PWD%/}" || exit
else
	fail "cannot write in $PWD: permission denied, or a read-only disk"
fi

(cd "$stage" && TAR_OPTIONS= exec tar -xmopf -) || exit
[ -e "$stage/complete" ] || fail "the archive was cut short"
if [ -n "$rename" ] && [ "$rename" != "$name" ]; then
	mv "$stage/files/$name" "$stage/files/$rename" || exit
fi
if [ -n "$owner" ]; then
	chown -hR -- "$owner" "$stage/files" || exit
	# chown drops the set-id bits.
	[ -z "$mode" ] || find "$stage/files" -type f -exec chmod "$mode" {} + || exit
fi

# describe FILE prints its mode in octal, its user and its group.
describe() { stat -L -c '%a %u %g' "$1" 2>/dev/null || stat -L -f '%Mp%Lp %u %g' "$1"; }

# inherit_file NEW OLD gives a file the owner and the privacy of the one that it replaces.
inherit_file() {
	set -- "$1" "$2" $(describe "$1") $(describe "$2")
	[ $# = 8 ] || fail "cannot find the mode and owner of $2"

	bits=$((0$3))
	if [ -z "$mode" ] && $unnamed; then
		bits=$((0$6 & 0777))
	elif [ -z "$mode" ]; then
		[ $((0$6 & 040)) != 0 ] || bits=$((bits & ~060))
		[ $((0$6 & 04)) != 0 ] || bits=$((bits & ~06))
	fi

	if [ -z "$owner" ] && [ "$4:$5" != "$7:$8" ] && ! chown "$7:$8" "$1" 2>/dev/null; then
		chgrp "$8" "$1" 2>/dev/null
		warn "$2 belonged to $7:$8, which only sudo could have kept"
	fi
	chmod "$(printf %o $bits)" "$1" || exit
}

# inherit FROM TO looks at each replaced file only in a folder that has any with something to keep.
self=$(id -u) group=$(id -g)
inherit() {
	$unnamed || [ -n "$(find "$2/" -mindepth 1 -maxdepth 1 ! -type d \
		\( -type l -o ! -user "$self" -o ! -group "$group" -o ! -perm -044 \) 2>&1)" ] || return 0

	for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		[ -f "$entry" ] && [ ! -L "$entry" ] || continue
		target=$2/${entry##*/}
		[ ! -L "$target" ] || warn "$target was a link, and is now a file"
		[ ! -f "$target" ] || inherit_file "$entry" "$target"
	done
}

# overwrite FROM TO writes the files that are left in one folder into those of another, or fails.
overwrite() {
	for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		[ -e "$entry" ] || [ -L "$entry" ] || continue
		target=$2/${entry##*/}
		[ -f "$entry" ] && [ ! -L "$entry" ] && [ -f "$target" ] && [ -w "$target" ] || exit 1

		[ -z "$owner" ] || chown -- "$owner" "$target" || exit
		[ -z "$mode" ] || chmod "$mode" "$target" || exit
		cat "$entry" >"$target" && rm -f "$entry" || exit
		warn "$target cannot be replaced by a rename, and was written in place"
	done
}

# move FROM TO moves all that is in one folder into another, with few processes.
# A file that is a mount point cannot be renamed over.
move() {
	find "$1" -mindepth 1 -maxdepth 1 -exec sh -c 'exec mv -f "$@" "$0"' "$2/" {} + || overwrite "$1" "$2"
}

# merge FROM TO descends into the folders that both have, and moves the rest whole.
merge() {
	for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		[ -e "$entry" ] || [ -L "$entry" ] || continue
		target=$2/${entry##*/}
		if [ -d "$entry" ] && [ ! -L "$entry" ]; then
			if [ -d "$target" ]; then
				merge "$entry" "$target"
			elif [ -e "$target" ] || [ -L "$target" ]; then
				fail "expected a folder at $target, found a file"
			fi
		elif [ -e "$target" ] && [ ! -f "$target" ] && [ ! -L "$target" ]; then
			fail "expected a file at $target, found a folder or a device"
		fi
	done
	inherit "$1" "$2"
	if [ "$1" = "$stage/files" ]; then
		move "$1" "$2"
	elif ! rmdir "$1" 2>/dev/null; then
		# A folder further down may be another file system, where mv copies.
		near=$2/.seatrial-$id.$$
		mkdir -m 700 "$near" || exit
		move "$1" "$near"
		move "$near" "$2"
		rmdir "$near" "$1" || exit
	fi
}

if $in_place; then
	overwrite "$stage/files" "${PWD%/}"
else
	merge "$stage/files" "${PWD%/}"
fi
