#!/bin/sh
# routes.sh OWN_ADDRESS ADDRESS...: routes to the other hosts' pods, and to the Services.
set -eu
own=$1
shift

# The kernel loads the other modules when they are first used. A sandbox host can load none.
modprobe br_netfilter 2>/dev/null || true
echo 1 >/proc/sys/net/ipv4/ip_forward

for address; do
	case $address in
	"$own") ;;
	"${own%.*}".*) busybox ip route replace "10.244.${address##*.}.0/24" via "$address" ;;
	esac
done

# kube-proxy rewrites these addresses, but only in packets that have a route.
link=$(busybox ip -o -4 address | busybox awk -v own="$own/" 'index($4, own) == 1 {print $2; exit}')
busybox ip route replace 10.96.0.0/16 dev "$link"
