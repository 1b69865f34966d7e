# Each section starts with a line of $mark, a kind, a file name and a title.
PATH=$PATH:/usr/sbin:/sbin
export SYSTEMD_PAGER= SYSTEMD_COLORS=0
has() { command -v "$1" >/dev/null 2>&1; }
limit=
if timeout 5 true 2>/dev/null; then limit="timeout $seconds"; fi

fact() {
	printf '\n%s fact %s %s\n' "$mark" "$1" "$2"
	shift 2
	$limit "$@" 2>&1 </dev/null | tail -c "$largest"
}

facts() {
	if [ -d /run/systemd/system ] && has journalctl; then
		fact journal.log journal journalctl --no-pager -b -n 1000 -o short-iso
		fact failed-units.txt 'failed units' systemctl --no-pager --plain --failed
	elif [ -f /var/log/syslog ]; then
		fact syslog.log syslog tail -n 1000 /var/log/syslog
	elif [ -f /var/log/messages ]; then
		fact syslog.log syslog tail -n 1000 /var/log/messages
	elif has logread; then
		fact syslog.log syslog sh -c 'logread | tail -n 1000'
	fi
	if has dmesg; then fact dmesg.log dmesg sh -c 'dmesg | tail -n 500'; fi
	if has ip; then
		fact addresses.txt addresses ip addr
		fact routes.txt routes sh -c 'ip route; ip -6 route 2>/dev/null'
	elif has ifconfig; then
		fact addresses.txt addresses ifconfig -a
		fact routes.txt routes netstat -rn
	elif [ -f /proc/net/route ]; then
		fact addresses.txt addresses cat /proc/net/fib_trie
		fact routes.txt routes cat /proc/net/route
	fi
	fact load.txt 'load and memory' sh -c 'uname -a; date; cat /proc/loadavg /proc/meminfo 2>/dev/null || uptime'
	# Last, since a dead mount can hang it.
	fact disks.txt disks sh -c 'df -Ph; echo; df -Pi'
}

# With an empty IFS a pattern is matched and never split or evaluated.
paths() {
	IFS=
	for pattern; do
		case $pattern in
		'~/'*) pattern=$HOME/${pattern#??} ;;
		/*) ;;
		*) pattern=./$pattern ;;
		esac
		for path in $pattern; do
			if [ -d "$path" ]; then find "$path/" -type f 2>/dev/null | sort; else printf '%s\n' "$path"; fi
		done
	done | {
		count=0
		while read -r path; do
			count=$((count + 1))
			if [ $count -gt "$most" ]; then
				printf '\n%s problem - collect\nonly the first %s files are taken' "$mark" "$most"
				break
			elif [ -f "$path" ] && [ -r "$path" ]; then
				printf '\n%s path - %s\n' "$mark" "$path"
				tail -c "$largest" <"$path" 2>&1
			elif [ -f "$path" ]; then
				printf '\n%s problem - %s\nit cannot be read; try sudo: true' "$mark" "$path"
			else
				printf '\n%s problem - %s\nthere is no such file' "$mark" "$path"
			fi
		done
	}
}
