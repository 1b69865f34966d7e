#!/bin/sh
# A small service manager that works with and without systemd, which sandbox hosts lack.
#
#   daemon start PROGRAM [ARGUMENT...]   run it now, after a crash and at each boot
#   daemon stop PROGRAM                  kill it; `start` remembers the arguments
#   daemon restart PROGRAM
#   daemon boot                          start all, from /etc/rc.local
set -eu
mkdir -p /etc/daemons /run/daemons /var/log/daemons

stop() {
	[ -e "/run/daemons/$1" ] || return 0
	kill -s KILL -- "-$(cat "/run/daemons/$1")" || true
	rm "/run/daemons/$1"
}

start() {
	name=$1
	command -v "$name" >/dev/null || { echo "daemon: $name is not on PATH; has \`seatrial tools\` filled the folder of programs?" >&2; exit 1; }
	[ $# -eq 1 ] || printf '%s\n' "$@" >"/etc/daemons/$name"
	set --
	while read -r word; do set -- "$@" "$word"; done <"/etc/daemons/$name"
	stop "$name"
	setsid sh -c 'while :; do "$@"; sleep 1; done' daemon "$@" </dev/null >>"/var/log/daemons/$name.log" 2>&1 &
	echo $! >"/run/daemons/$name"
}

case ${1:-} in
start | restart) shift && start "$@" ;;
stop) stop "$2" ;;
boot) for file in /etc/daemons/*; do start "${file##*/}"; done ;;
*) echo "usage: daemon start|stop|restart PROGRAM [ARGUMENT...]" >&2 && exit 2 ;;
esac
