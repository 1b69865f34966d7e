# Makes one fault, as root. $kind says which:
#
#   kill, pause   the processes of the program $name
#   partition     drops all to and from the addresses in $peers
#   loss          drops a $share of the packets that arrive
#   mtu           drops the packets above $mtu bytes
#   delay         holds each packet back for so many $microseconds
#
# The last four work on the links that have an address in $places, and without a $network on that of the login in $connection too.
# All but delay spare that login.
# Each change is preceded by a line in $dir/undo, which a timer runs unless $dir/renewed keeps coming back.
set -eu

refuse() {
	echo "$*"
	exit 1
}

need() {
	command -v "$1" >/dev/null || refuse "$kind needs the program $1, which the host does not have"
}

# stat_field PID N prints a field of a process's stat, counted from after its name.
stat_field() {
	sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | cut -d ' ' -f "$2"
}

sees_runner() {
	for file in $(grep -lsF -e " $runner_name " /proc/[0-9]*/stat); do
		pid=${file#/proc/}
		[ "$(stat_field "${pid%/*}" 20)" != "$runner_start" ] || return 0
	done
	return 1
}

guard_processes() {
	! sees_runner || refuse "the host shares its processes with the machine that seatrial runs on, which no fault may touch"
}

# The second test is for a runner in a container of this host.
guard_network() {
	[ -r /proc/net/unix ] || refuse "the host has no /proc/net/unix, so it cannot be told from the machine that seatrial runs on"

	if grep -qF -e "$runner_socket" /proc/net/unix || { sees_runner && [ "$(readlink /proc/self/ns/net)" = "$(readlink /proc/1/ns/net)" ]; }; then
		refuse "the host shares its network with the machine that seatrial runs on, which no fault may touch"
	fi
}

# The timer counts its own sleeps, so that neither a snapshot nor a set clock ends the fault.
start_timer() {
	need setsid
	mkdir -p "$dir"
	chmod 700 "$dir"
	echo 'failed=0; trap "exit \$failed" EXIT' >"$dir/undo"
	trap 'sh "$dir/undo" >/dev/null 2>&1 || :; rm -rf "$dir"' EXIT
	trap 'exit 1' HUP INT TERM

	# The subshell makes it no child of this script, whose children a timeout ends.
	(SEATRIAL_FAULT=$id setsid sh -c '
		idle=0
		while [ $idle -lt $2 ]; do
			sleep 1
			[ -d "$1" ] || exit
			idle=$((idle + 1))
			if [ -e "$1/renewed" ]; then rm "$1/renewed"; idle=0; fi
		done
		sh "$1/undo"
		rm -rf "$1"' timer "$dir" "$lease" </dev/null >/dev/null 2>&1 &)
}

undo() {
	echo "$* || failed=1" >>"$dir/undo"
}

# is_named PID goes by the name that the kernel has, by the program's path, or by the script that an interpreter runs.
is_named() {
	words=$(tr '\0' '\n' <"/proc/$1/cmdline" | sed 's|.*/||; 2q') 2>/dev/null
	first=$(printf '%s\n' "$words" | sed -n 1p)
	second=$(printf '%s\n' "$words" | sed -n 2p)

	case $first in
	'') return 1 ;; # a thread of the kernel, or a process that has ended
	"$name") return 0 ;;
	sh | ash | bash | dash | busybox | perl | python*) [ "$second" != "$name" ] || return 0 ;;
	esac

	[ "$(cat "/proc/$1/comm" 2>/dev/null)" = "$name" ]
}

# find_processes spares the first process, this script with all that led to it, and the timers of other faults.
find_processes() {
	spared=' 1 '
	pid=$$
	while [ "${pid:-0}" -gt 1 ]; do
		spared="$spared$pid "
		pid=$(stat_field "$pid" 2)
	done

	pids=
	for file in $(grep -lsF -e "$name" /proc/[0-9]*/cmdline /proc/[0-9]*/comm); do
		pid=${file#/proc/}
		pid=${pid%/*}

		case "$spared$pids" in *" $pid "*) continue ;; esac

		if is_named "$pid" 2>/dev/null && ! grep -qsF SEATRIAL_FAULT= "/proc/$pid/environ"; then
			pids="$pids $pid "
		fi
	done

	[ -n "$pids" ] || refuse "expected a process named $name, found none"
}

# One process may end with another, so it is enough that the signal reaches one.
send() {
	reached=
	for pid in $pids; do
		if kill -s "$1" "$pid" 2>/dev/null; then reached=yes; fi
	done

	[ -n "$reached" ] || refuse "no process named $name took the signal"
}

find_links() {
	need ip
	set -- $connection
	client=${1:-} ssh_port=${4:-}

	if [ -z "$network" ]; then
		# To iptables, + is every link.
		[ "$kind" != partition ] || { links=+ && return; }

		case ${3:-} in
		*:* | '') ;;
		*) places="$places $3" ;;
		esac
	fi

	links=
	for place in $places; do
		found=$(ip -o -4 address show to "$place" | while read -r _ link _; do echo "$link"; done)
		[ -n "$found" ] || refuse "expected a link with an address in $place, found none"
		links="$links $found"
	done

	links=$(printf '%s\n' $links | sort -u)
	[ -n "$links" ] || refuse "the underlay gives the host no address, so name a network"
}

mangle() {
	said=$(iptables -w -t mangle "$@" 2>&1) || refuse "iptables refused: $said"
}

# add_drops CHAIN PEER-FLAG fills a chain.
add_drops() {
	case $kind in
	loss) mangle -A "$1" -m statistic --mode random --probability "$share" -j DROP ;;
	mtu) mangle -A "$1" -m length --length "$((mtu + 1)):65535" -j DROP ;;
	partition) for peer in $peers; do mangle -A "$1" "$2" "$peer" -j DROP; done ;;
	esac
}

# What a neighbour routes for its pods has their addresses, and its MAC.
drop_neighbours() {
	for peer in $peers; do
		for mac in $(ip neigh show to "$peer" | sed -n 's/.* lladdr \([0-9a-f:]*\).*/\1/p'); do
			mangle -A "$1" -m mac --mac-source "$mac" -j DROP
		done
	done
}

# hook CHAIN BUILT-IN LINK-FLAG PEER-FLAG PORT-FLAG
hook() {
	for link in $links; do
		undo "iptables -w -t mangle -D $2 $3 $link -j $1"
	done
	undo "iptables -w -t mangle -F $1"
	undo "iptables -w -t mangle -X $1"

	mangle -N "$1"

	case $client in
	*:* | '') ;; # iptables sees no IPv6
	*) mangle -A "$1" -p tcp "$4" "$client" "$5" "$ssh_port" -j RETURN ;;
	esac

	add_drops "$1" "$4"
	[ "$kind $2" != "partition PREROUTING" ] || drop_neighbours "$1"

	for link in $links; do
		mangle -I "$2" "$3" "$link" -j "$1"
	done
}

# add, unlike replace, leaves alone a queue that somebody has set up. So only one that was added is undone.
delay() {
	for link in $links; do
		! tc qdisc show dev "$link" | grep -q '^qdisc netem' || refuse "$link has a netem queue already"
		undo "tc qdisc del dev $link root handle 5ea7:"

		said=$(tc qdisc add dev "$link" root handle 5ea7: netem limit 100000 delay "${microseconds}us" 2>&1) ||
			refuse "delay needs the kernel's netem and a link with no queue of its own, and tc refused: $said"
	done
}

[ "$(uname)" = Linux ] || refuse "a fault needs Linux, and the host runs $(uname)"

case $kind in
kill)
	guard_processes
	find_processes
	send KILL
	;;
pause)
	guard_processes
	find_processes
	start_timer
	echo "kill -s CONT $pids 2>/dev/null" >>"$dir/undo"
	send STOP
	;;
delay)
	guard_network
	need tc
	find_links
	start_timer
	delay
	;;
*)
	guard_network
	need iptables
	find_links
	start_timer
	hook "seatrial-$id-in" PREROUTING -i -s --dport
	[ "$kind" = loss ] || hook "seatrial-$id-out" POSTROUTING -o -d --sport
	;;
esac

trap - EXIT
