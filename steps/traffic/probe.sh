# Sends probes from a host or a pod. The caller sets $seconds, $perl_ping and $hint, and defines
# pings. Each probe prints "result ID STATE SIZE DETAIL", and the last such line counts.
PATH=$PATH:/usr/sbin:/sbin
export LC_ALL=C

report() { printf 'result %s %s %s %.200s\n' "$1" "$2" "$3" "${4##*
}"; }

# start runs a probe beside at most 31 others, or alone while fragments are counted.
counting= started=0
start() {
	if [ "$counting" ]; then
		"$@"
		return
	fi
	"$@" &
	started=$((started + 1))
	[ $((started % 32)) != 0 ] || wait
}

# Each sends one echo request: ADDRESS DATA_BYTES. Only the first two can forbid fragments.
by_iputils() { ping -n -q -M 'do' -c 1 -W "$seconds" -s "$2" -- "$1"; }
by_perl() { perl -e "${perl_ping:-exit 127}" -- "$1" "$2" "$seconds"; }
by_ping() { ping -q -c 1 -W "$seconds" -s "$2" -- "$1"; }
by_busybox() { busybox ping -q -c 1 -W "$seconds" -s "$2" -- "$1"; }

# A sender that works on loopback can be believed when it gets no reply.
choose_sender() {
	why='found no ping, perl or busybox'
	for sender in by_iputils by_perl by_ping by_busybox; do
		said=$($sender 127.0.0.1 16 2>&1) && return
		case $said in
		*'not permitted'* | *'ermission denied'*) why="may not send ICMP; $hint" ;;
		*'100% packet loss'*) why='gets no reply to a ping of 127.0.0.1' ;;
		esac
	done
	echo "$why" >&2
	exit 1
}

fragments() {
	awk '$1 == "Ip:" { if (column) print $column; else for (i = 1; i <= NF; i++) if ($i == "FragOKs") column = i }' /proc/net/snmp | grep . || return
	grep Ip6FragOKs /proc/net/snmp6 2>/dev/null || :
}

route_to() {
	case $1 in
	*:*) ;;
	*[!0-9.]*) set -- "$(getent ahostsv4 "$1" | awk '{ print $1; exit }')" ;;
	esac
	ip route get "$1" || busybox ip route get "$1"
} 2>/dev/null

link_mtu() {
	link=$(route_to "$1" | sed -n 's/.* dev \([^ ]*\).*/\1/p')
	cat "/sys/class/net/$link/mtu"
}

# request ADDRESS SIZE sets $state and $said.
request() {
	case $1 in *:*) headers=48 ;; *) headers=28 ;; esac
	[ -z "$counting" ] || sent=$(fragments)
	said=$($sender "$1" $(($2 - headers)) 2>&1)

	case $?:$said in
	0:*) state=ok said= ;;
	*'bad address'* | *'nknown host'* | *'not known'* | *'name resolution'* | *'No address'*) state=unresolved ;;
	1:*'packet loss'*) state=silent said= ;;
	1:* | 2:*nreachable* | 2:*'No route'* | 2:*'ermission denied'* | 2:*'Invalid argument'*) state=silent ;;
	*) state=broken ;;
	esac

	if [ "$counting" ] && [ "$2" -gt 68 ] && [ "$(fragments)" != "$sent" ]; then state=silent said='it was fragmented'; fi
}

# ping_other is ping_probe for an address of another host.
ping_other() {
	case $(route_to "$2") in
	local\ *) report "$1" broken 0 "$2 is an address of the sender itself" ;;
	*) ping_probe "$@" ;;
	esac
}

# ping_probe ID ADDRESS SIZE: a size of 0 is a small packet, and -1 the MTU of the link.
ping_probe() {
	size=$3 unknown=
	if [ "$size" -lt 0 ]; then
		size=$(link_mtu "$2" 2>/dev/null) || size=0 unknown=yes
		[ "$size" -le 65535 ] || size=65535
	fi

	full=
	if [ "$size" -gt 0 ]; then
		request "$2" "$size"
		full=$said
		[ $state = silent ] || { report "$1" $state "$size" "$said"; return; }
	fi

	request "$2" 68
	if [ $state = ok ] && [ "$unknown" ]; then state=broken said='cannot tell the MTU of its link; give size, or mtu: false'; fi
	if [ $state = ok ] && [ "$size" -gt 0 ]; then state=small said=$full; fi
	report "$1" $state "$size" "$said"
}

# fetch ADDRESS PORT POD FILE sets $state and $said.
fetch() {
	said=$({ printf 'GET /%s HTTP/1.0\r\n\r\n' "$4" | timeout $((2 * seconds + 4)) nc -w "$seconds" "$1" "$2"; echo "exit $?"; } 2>&1 | tail -c 400)

	case $said in
	*"served by $3."*) state=ok said= ;;
	*'bad address'*) state=unresolved said= ;;
	*'exit 143' | *'exit 124') state=stalled said= ;;
	*'exit 0') state=stranger said= ;;
	*'exit 1') state=silent said=${said%exit 1} said=${said%?} ;;
	*) state=broken ;;
	esac
}

# fetch_probe ID ADDRESS PORT POD FILE
fetch_probe() {
	fetch "$2" "$3" "$4" "$5"
	if [ "$5" = large ] && [ $state != ok ] && [ $state != unresolved ]; then
		large=$state
		fetch "$2" "$3" "$4" small
		# A connection that failed says nothing about sizes.
		[ $state != ok ] || case $large in silent | broken) state=$large ;; *) state=small ;; esac
	fi
	report "$1" $state 0 "$said"
}

# check_fetch PORT POD proves the client and the server of this pod.
check_fetch() {
	fetch 127.0.0.1 "$1" "$2" small
	[ $state = ok ] || { echo "the probe pod does not answer itself on 127.0.0.1; its image must be busybox 1.30 or later. $said" >&2; exit 1; }
}

# send_pings runs them again, one at a time, if a sender that cannot forbid fragments has made some.
send_pings() {
	choose_sender
	case $sender in
	by_iputils | by_perl) pings; return ;;
	esac

	before=$(fragments) || { echo 'cannot count fragments in /proc/net/snmp' >&2; exit 1; }
	pings
	wait
	[ "$(fragments)" = "$before" ] || { counting=yes; pings; }
}
