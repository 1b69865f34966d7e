#!/bin/sh
# write-credentials.sh SERVER_ADDRESS: writes the kubeconfig, and the API server's
# list of tokens, from $CLUSTER_TOKEN.
set -eu
server=$1
umask 077
mkdir -p /etc/kubernetes/pki ~/.kube
echo "$CLUSTER_TOKEN,admin,admin,system:masters" >/etc/kubernetes/tokens.csv

# The certificate names the API server's address, and not its host.
cat >/etc/kubernetes/admin.conf <<EOF
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
users: [{name: admin, user: {token: "$CLUSTER_TOKEN"}}]
clusters:
  - name: lab
    cluster: {server: "https://$server:6443", certificate-authority: /etc/kubernetes/pki/apiserver.crt}
EOF
ln -sf /etc/kubernetes/admin.conf ~/.kube/config
