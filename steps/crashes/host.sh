# Prints what may be a crash, and which sources were read. The caller sets $seconds, which is
# a little more than the run's age, $earlier_boot, $hint, and as arguments further folders of core files.
PATH=$PATH:/usr/sbin:/sbin
export LC_ALL=C SYSTEMD_PAGER= SYSTEMD_COLORS=0

kernel_words='Oops|BUG[: ]|general protection|Kernel panic|LOCKUP|Killed process|segfault at|traps: '
unit_words='Failed with result|entered failed state|Scheduled restart|scheduling restart|dumped core|systemd-oomd killed'
[ "$(id -u)" != 0 ] || hint=

# A user without rights gets an empty journal, and no error.
journal_has() { [ -d /run/systemd/system ] && [ "$(journalctl -q -n 1 -o cat "$@" 2>/dev/null)" ]; }

# journal SOURCE WORDS MATCH...: the second query finds what a step of the clock hides from the first.
journal() {
	name=$1 words=$2
	shift 2
	{
		journalctl -q -a -o json --since "@$(($(date +%s) - seconds))" "$@" &&
			journalctl -q -a -o json -b -n 2000 "$@" &&
			echo "read $name"
	} | grep -E "^read |$words"
}

# Only the first PID namespace has this number.
shares_kernel() {
	case $(readlink /proc/self/ns/pid) in '' | 'pid:[4026531836]') false ;; esac
}

kernel() {
	if shares_kernel; then
		echo 'unreadable kernel it is that of another machine, as in a sandbox or a container'
	elif journal_has _TRANSPORT=kernel; then
		journal kernel "$kernel_words" _TRANSPORT=kernel
	elif ! dmesg >/dev/null 2>&1; then
		echo "unreadable kernel neither journalctl nor dmesg gives it$hint"
	elif dmesg | tail -n 20 | grep -q '^[^[]' && ! dmesg | grep -q '^\[ *[0-9]'; then
		echo 'unreadable kernel dmesg gives no times'
	else
		{ dmesg && echo 'read kernel'; } | grep -E "^read |$kernel_words"
	fi
}

units() {
	if [ ! -d /run/systemd/system ]; then
		echo 'unreadable units there is no systemd'
	elif journal_has _PID=1; then
		journal units "$unit_words" _PID=1 + SYSLOG_IDENTIFIER=systemd-coredump
	else
		echo "unreadable units journalctl shows nothing of systemd's$hint"
	fi
}

# search FOLDER DEPTH TEST...
refused=
search() {
	folder=$1 depth=$2
	shift 2
	if [ ! -d "$folder" ]; then
		case $(ls -d "${folder%/}/." 2>&1) in *'ermission denied'*) refused="$refused $folder" ;; esac
		return 0
	fi
	find "${folder%/}/" -maxdepth "$depth" -type f -mmin "-$((seconds / 60 + 2))" \( "$@" \) \
		-exec stat -c 'file %.9Y %n' {} + 2>/dev/null || refused="$refused $folder"
}

files() {
	for usual in /var/crash /var/crashes /var/core /var/lib/systemd/coredump /var/lib/apport/coredump /var/spool/abrt; do
		search $usual 2 -name 'core*' -o -name '*.core' -o -name '*.crash' -o -name 'vmcore' -o -name 'dump.*'
	done

	pattern=$(cat /proc/sys/kernel/core_pattern 2>/dev/null)
	case $pattern in
	'|'* | '') ;;
	/*) search "${pattern%/*}/" 1 -name "$(echo "${pattern##*/}" | sed 's/%./*/g')*" ;;
	*)
		# The file goes to the process's own folder. These are those of daemons and of steps.
		name=$(echo "$pattern" | sed 's/%./*/g')
		for usual in / "$HOME" /tmp; do search "$usual" 1 -name "$name" -o -name "$name.[0-9]*"; done
		;;
	esac

	for given; do search "$given" 2 -name '*'; done

	if [ "$refused" ]; then echo "unreadable files cannot search$refused$hint"; else echo 'read files'; fi

	# A kernel that panics writes no journal. Only root may look here.
	for usual in /sys/fs/pstore /var/lib/systemd/pstore; do search $usual 3 -name 'dmesg*'; done
}

# The id is that of logind's notice of a shutdown.
shutdowns() {
	journalctl -q -o export -n 200 _PID=1 UNIT=shutdown.target + MESSAGE_ID=98268866d1d54a499c4e98921d93bc40 2>/dev/null |
		sed -n 's/^_BOOT_ID=/shutdown /p'
}

[ ! -d /run/systemd/system ] || shutdowns
[ -z "$read_kernel" ] || kernel
[ -z "$read_units" ] || units
[ -z "$read_files" ] || files "$@"
[ -z "$earlier_boot" ] || journal_has "_BOOT_ID=$earlier_boot" || echo 'lacks earlier boot'

# Last, so that it is close to the moment at which the runner has it.
read -r uptime _ </proc/uptime
echo "clock $(date +%s.%N) $uptime $(cat /proc/sys/kernel/random/boot_id)"
