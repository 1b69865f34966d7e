#!/bin/sh
# build-image.sh NAME [SCRIPT.sh...]: gives containerd an image of a static
# busybox and these scripts, since the lab can reach no registry.
set -eu
name=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir -p root/bin root/run root/tmp
cp "$(command -v busybox)" root/bin/busybox
# One process makes all the links. An emulated CPU would take a minute to start one for each.
"$work/root/bin/busybox" --install root/bin
for script; do
	install -m 755 "$script" "root/bin/$(basename "$script" .sh)"
done
busybox tar -C root -cf layer.tar .

case $(uname -m) in
x86_64) architecture=amd64 ;;
aarch64) architecture=arm64 ;;
*) architecture=$(uname -m) ;;
esac
# With no command of its own a container idles, so the image serves as "pause" too.
cat >config.json <<EOF
{"architecture": "$architecture", "os": "linux",
 "config": {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum layer.tar | cut -d ' ' -f 1)"]}}
EOF
echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$name\"], \"Layers\": [\"layer.tar\"]}]" >manifest.json
busybox tar -cf image.tar manifest.json config.json layer.tar
ctr --namespace k8s.io images import image.tar
