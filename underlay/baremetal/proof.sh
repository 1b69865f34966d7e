# Prints what tells one installed system from another, one fact to a line.
# With a $new_token, it then marks this system as seen.
identity=$(cat /etc/machine-id /etc/ssh/ssh_host_*_key.pub /etc/dropbear/*_host_key 2>/dev/null | { sha256sum || cksum; } 2>/dev/null)
identity=${identity%% *}
echo "identity $identity"
echo "instance $(cat /run/cloud-init/.instance-id /var/lib/cloud/data/instance-id 2>/dev/null | head -n 1)"

# An install, or the first boot after one, makes these. A machine id under /run is made at each boot.
now=$(date +%s)
for file in /etc/machine-id /etc/ssh/ssh_host_*_key.pub /etc/dropbear/*_host_key; do
	[ -s "$file" ] && [ "$(stat -L -c %d "$file")" = "$(stat -c %d /etc)" ] && echo "age $((now - $(stat -L -c %Y "$file")))"
done 2>/dev/null

case $(stat -f -c %T / 2>/dev/null) in
"" | nfs) ;;
tmpfs | ramfs | rootfs | overlayfs | squashfs) echo live ;;
*) [ "$(stat -L -c %d "$HOME")" != "$(stat -c %d /)" ] || echo home-on-disk ;;
esac

mark=$HOME/.seatrial-seen
[ ! -f "$mark" ] || echo "mark $(head -n 1 "$mark")"

if [ -n "$new_token" ] && echo "$new_token $identity" >"$mark"; then
	sync "$mark" "$HOME" || sync
	echo marked
fi 2>/dev/null
exit 0
