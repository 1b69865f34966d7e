#!/bin/sh
# reboot, poweroff, halt, shutdown and systemctl of a seatrial sandbox host.
# Process 1 reboots the host on TERM and powers it off on USR2.
name=${0##*/}
pending=/run/shutdown.pid
fail() { echo "$name: $*" >&2; exit 1; }

verb=$name
if [ "$name" = systemctl ]; then
	verb=
	for word; do
		case $word in -*) ;; *) verb=$word; break ;; esac
	done
	# Salt's grains read the second word of this answer and its second line, and 2017.7 cannot start without them.
	if [ -z "$verb" ] && [ "$1" = --version ]; then
		printf '%s\n' 'systemd 0 (a seatrial sandbox host has no systemd)' '-PAM -SELINUX'
		exit 0
	fi
	case $verb in
	reboot | poweroff | halt) ;;
	*) fail "a sandbox host has no systemd; only reboot, poweroff and halt work" ;;
	esac
fi

signal=USR2 when= cancel=
[ "$verb" = reboot ] && signal=TERM
for word; do
	case $word in
	--help | --version) echo "$name of a seatrial sandbox host: reboots or powers off this host only"; exit 0 ;;
	--dry-run | --wtmp-only | --show | -w | -k) exit 0 ;;
	--reboot) signal=TERM ;;
	--poweroff | --halt) signal=USR2 ;;
	--*) ;;
	-*c*) cancel=yes ;;
	-*r*) signal=TERM ;;
	-*p*) signal=USR2 ;;
	-*) ;;
	*) when=${when:-$word} ;;
	esac
done
[ "$(id -u)" = 0 ] || fail "must be root"

minutes=0
if [ "$name" = shutdown ]; then
	case ${when:=+1} in
	now) ;;
	*[!+0-9]* | ?*+* | +) fail "expected now or +MINUTES, found $when" ;;
	*) minutes=${when#+} ;;
	esac
	rm -f $pending
	[ "$cancel" ] && exit 0
fi
[ "$minutes" -eq 0 ] && { kill -s $signal 1; exit; }

# The timer acts only if the file still names it.
setsid sh -c 'sleep $(expr "$1" \* 60); [ "$(cat "$2")" = "$3" ] && kill -s "$4" 1' \
	shutdown "$minutes" $pending $$ $signal </dev/null >/dev/null 2>&1 &
echo $$ >$pending
echo "Shutdown in $minutes min; use 'shutdown -c' to cancel." >&2
