# The functions that an agent, a long-lived sh on a host, is given first.
#
# A job is a path in the spool. That file is the claim: who creates it runs the
# command, so a request that arrives twice runs once. Its lines are the job's
# state, and PATH.1 and PATH.2 are its output. File descriptor 3 is the runner.
#
# $st_shell, which runs commands, and st_restore, which undoes what start-up
# files did to the environment, come with the first request after st_hello.
exec 3>&1 2>/dev/null
set +aefuC
unset IFS
st_newline='
'

if st_setsid=$(command -v setsid); then
	st_detach() { exec "$st_setsid" "$@"; }
elif st_setsid=$(command -v perl); then
	st_detach() {
		export PERL_BADLANG=0
		exec "$st_setsid" -MPOSIX -e 'delete $ENV{PERL_BADLANG}; POSIX::setsid(); exec @ARGV' -- "$@"
	}
fi

# st_self prints the caller's pid, parent and start time. st_alive PID TIME
# holds for a process that is no younger than TIME, so not for a reused pid.
if [ -r /proc/self/stat ]; then
	st_self() {
		read -r st_line </proc/self/stat
		set -- ${st_line##*) }
		echo "pid ${st_line%% *} $2 ${20}"
	}
	st_alive() {
		read -r st_line <"/proc/$1/stat" || return
		set -- "$2" ${st_line##*) }
		[ "$2" != Z ] && [ "${21}" -le "$1" ]
	}
	st_processes() {
		[ -d /proc/1 ] || echo hidepid
		cat /proc/[0-9]*/stat
	}
else
	st_self() { /bin/sh -c 'echo pid $(ps -o pid= -o ppid= -p $PPID) 0'; }
	st_alive() { kill -0 "$1"; }
	st_processes() { ps -A -o pid= -o state= -o ppid= -o pgid=; }
fi

# st_hello SEPARATOR
st_hello() {
	printf %s "$1"
	read -r st_boot </proc/sys/kernel/random/boot_id || st_boot=$(sysctl -n kern.bootsessionuuid || sysctl -n kern.boottime)
	printf '%s%s' "$st_boot" "$1" "$st_setsid" "$1" "$SHELL" "$1"
	printf %s "$1" | cat "/proc/$PPID/environ" - "/proc/$$/environ"
}

st_places() { for st_place in /var/tmp /tmp "$HOME" /dev/shm; do "$@" && return; done; }

# The file "intact" goes with the claims when something empties the spool.
# Without it, a missing claim does not prove that a command never ran.
st_make() {
	if mkdir -m 700 "$st_place/$1" 2>&3; then
		echo >"$st_place/$1/intact" && echo "spool $st_place/$1" && return
		echo | cat 2>&3 >"$st_place/$1/intact"
		rm -rf "${st_place:?}/$1"
	fi
	echo "cannot write in $st_place"
	return 1
}

# st_sweep PREFIX removes a run's spools.
st_sweep() {
	for st_line in "$st_place/${1:?}"*; do
		[ -d "$st_line" ] && rm -rf "$st_line"
	done
	return 1
}

# st_claims PREFIX prints a run's spools and their claims. Another user could
# make a folder of such a name, so only the login's own count.
st_claims() {
	for st_spool in "$st_place/$1"*; do
		[ -O "$st_spool" ] && [ ! -L "$st_spool" ] && [ -f "$st_spool/intact" ] || continue
		echo "spool $st_spool"
		for st_file in "$st_spool"/*; do
			case $st_file in
			*/intact | *.[12] | *.script | *.step | *.root | *.terminal | *.kill | *.probe) continue ;;
			esac
			echo "job ${st_file##*/}"
			[ ! -f "$st_file.2" ] || echo split
			while read -r st_line; do echo "$st_line"; done <"$st_file"
		done
	done
	return 1
}

# st_claim JOB PREPARE fails unless the caller is the one to run the command.
st_claim() {
	[ -f "${1%/*}/intact" ] || return
	set -C
	{ printf 'claimed\nboot %s\n' "$st_boot" >"$1"; } 2>&3 || return
	set +C
	eval "$2" 2>&3 && return
	echo refused >>"$1"
	return 1
}

# st_wrap JOB PREPARE MARK STEP [split]. The command runs in the foreground,
# since & would leave SIGINT ignored. The mark ends its output, since a daemon
# that it left may keep the pipe open. Start-up files get only the error output
# to print on or redirect; STEP finds the true outputs in descriptors 7 and 8.
st_wrap() {
	st_claim "$1" "$2" || {
		echo st_unclaimed >&3
		exit
	}
	exec </dev/null 3>&- 6>&-
	[ "$5" ] || exec 4>&1
	(
		st_self >>"$1"
		st_restore
		export SEATRIAL_STEP="$4"
		exec 7>&1 8>&4 >&4 2>&4 4>&-
		st_detach "$st_shell" -c 'set +xv; eval "$SEATRIAL_STEP"' "${st_shell##*/}"
	)
	st_code=$?
	trap '' PIPE
	printf '\001%s %s\n' "$3" $st_code
	[ -z "$5" ] || printf '\001%s %s\n' "$3" $st_code >&4
	echo "exit $st_code" >>"$1"
}

# st_relay JOB copies to descriptor 6. It goes on draining when the disk is
# full, so the command lives.
st_relay() {
	exec 5<&0 >/dev/null 3>&- 4>&-
	{
		cat >&6 || {
			[ -s "$1" ] && echo cut >>"$1"
			exec cat
		}
	} <&5 &
}

# st_run and st_run_split take JOB PREPARE MARK STEP.
st_run() {
	command exec 6>>"$1.1"
	st_wrap "$@" | st_relay "$1"
}
st_run_split() { { st_wrap "$@" split | st_relay "$1" 6>>"$1.1"; } 4>&1 | st_relay "$1" 6>>"$1.2"; }

# st_head FILE MARK BYTES prints the start of an output.
st_head() {
	st_short "$1" "$2" || head -c "$3" "$1"
	exec 6>&-
}

# st_short FILE MARK prints the whole of a short output of st_run, or fails.
# It spares most steps the start of one more program. read drops NUL bytes, so
# the text counts only if it is as long as what the relay wrote.
st_short() {
	for st_try in 1 2 3 4; do
		st_written && [ "$st_size" -le 512 ] || return
		st_text=
		while [ ${#st_text} -lt "$st_size" ] && IFS= read -r st_line; do
			st_text=$st_text$st_line$st_newline
		done <"$1"
		case $st_text in
		*"$2"*)
			st_written && [ ${#st_text} = "$st_size" ] && printf %s "$st_text"
			return
			;;
		esac
		# On a busy host the relay lags. Waiting for a child gives it a turn.
		(:)
	done
	return 1
}
st_written() { read -r st_word st_size </proc/self/fdinfo/6; }

# st_blocks FILE SIZE SKIP prints a file from a block on. tail writes 8 KiB at a
# time, and sshd then sends packets as small.
st_blocks() {
	if command -v dd >/dev/null; then
		dd "if=$1" "bs=$2" "skip=$3"
	else
		tail -c "+$(($2 * $3 + 1))" "$1"
	fi
}

# st_look JOB prints the state. It reads the file again after testing the
# wrapper, so that a wrapper that is dead and left no exit code was killed.
st_look() {
	[ -f "${1%/*}/intact" ] || echo gone
	[ -f "$1" ] || return
	echo exists
	while read -r st_word st_pid st_wrapper st_time; do
		[ "$st_word" = pid ] || continue
		# A command on a terminal has no wrapper.
		[ "$st_wrapper" != 0 ] || st_wrapper=$st_pid
		st_alive "$st_wrapper" "$st_time" && echo alive
		echo tested
	done <"$1"
	while read -r st_line; do echo "$st_line"; done <"$1"
}

# st_refuse JOB keeps a request that is still on its way from ever running.
st_refuse() { (set -C && echo refused >"$1"); }

# st_call_off JOB also notes in a claim that is taken that a signal is coming.
# An exit code after that line is not the command's own.
st_call_off() {
	st_refuse "$1" || echo stop >>"$1"
	rm -f "$1.terminal"
}

# st_kill SIGNAL PID... prints the pids that it may not signal.
st_kill() {
	st_word=$1
	shift
	for st_pid; do
		case $(kill "-$st_word" "$st_pid" 2>&1) in
		"" | *[Nn]"o such process"*) ;;
		*) echo "$st_pid" ;;
		esac
	done
}
