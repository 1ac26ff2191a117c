#!/usr/bin/env bash
# A one-node Kubernetes with real pods, without Docker or an image registry. node.py drives it:
#
#   node.sh prepare DIR        write keys and configuration, and make the cgroups
#   node.sh run DIR            be process 1 of private network, mount and PID namespaces
#   node.sh connect DIR PID    join the host to those namespaces with one veth pair
#   node.sh images DIR PID ... run ctr, with the remaining arguments, on the node's containerd
#   node.sh clean DIR          once the processes have ended, remove the link and the cgroups
#
# Nothing in the cluster has a route off this machine, and ending process 1 ends it all.
# CONDA_BIN and DEBIAN_ROOT name the unpacked programs.
set -euo pipefail
shopt -s nullglob
verb=$1 dir=$2 debian=$DEBIAN_ROOT
export PATH=$dir/bin:$debian/usr/sbin:$debian/usr/bin:$debian/sbin:$debian/bin:$CONDA_BIN:/usr/sbin:/usr/bin:/sbin:/bin
libraries=("$debian"/{usr/,}lib/*-linux-gnu*)
LD_LIBRARY_PATH=$(IFS=:; echo "${libraries[*]}")
XTABLES_LIBDIR=$(echo "$debian"/usr/lib/*/xtables)
export LD_LIBRARY_PATH XTABLES_LIBDIR
host_ip=10.213.0.1 node_ip=10.213.0.2 pod_net=10.214.0.0/24 service_net=10.96.0.0/16
# A kubelet removes the pod cgroups that it doesn't know, so ours stays away from the default /kubepods.
link=warden-lab0 cgroup=warden-lab

write_config() {
  openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=lab -keyout tls.key -out tls.crt -quiet \
    -addext "subjectAltName=IP:$node_ip,IP:10.96.0.1,IP:127.0.0.1" \
    -addext keyUsage=digitalSignature,keyEncipherment,keyCertSign
  openssl genrsa -out sa.key 2048
  local token; token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  cat >admin.kubeconfig <<EOF
apiVersion: v1
kind: Config
clusters: [{name: lab, cluster: {server: "https://$node_ip:6443", certificate-authority-data: $(base64 -w0 tls.crt)}}]
users: [{name: lab, user: {token: "$token"}}]
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
current-context: lab
EOF
  cat >containerd.toml <<EOF
version = 2
root = "/var/lib/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]  # it would create /opt/containerd on the host
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.test/pause:1"
restrict_oom_score_adj = true  # root may lack CAP_SYS_RESOURCE
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$debian/usr/lib/cni"
conf_dir = "$dir/cni"
EOF
  cat >cni/10-lab.conflist <<EOF
{"cniVersion":"1.0.0","name":"lab","plugins":[{"type":"bridge","bridge":"cni0","isGateway":true,"hairpinMode":true,
 "ipam":{"type":"host-local","subnet":"$pod_net","routes":[{"dst":"0.0.0.0/0"}]}}]}
EOF
  cat >Corefile <<EOF
cluster.local:53 {
  bind $node_ip
  kubernetes cluster.local {
    kubeconfig $dir/admin.kubeconfig lab
  }
}
.:53 {
  bind $node_ip
  template ANY ANY {
    rcode NXDOMAIN
  }
}
EOF
  cat >kubelet.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
address: $node_ip
authentication: {anonymous: {enabled: false}, webhook: {enabled: false}, x509: {clientCAFile: $dir/tls.crt}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupRoot: /$cgroup
volumePluginDir: /run/volume-plugins
failSwapOn: false
resolvConf: ""
clusterDNS: [$node_ip]
clusterDomain: cluster.local
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
# The next three make a crash loop turn in seconds rather than minutes.
syncFrequency: 3s
crashLoopBackOff: {maxContainerRestartPeriod: 5s}
featureGates: {KubeletCrashLoopBackOffMax: true, KubeletInUserNamespace: true}
EOF
}

cgroup_mounts() { awk '$3 ~ /^cgroup2?$/ && $2 ~ "^/sys/fs/cgroup" {print $2}' /proc/self/mounts; }

make_cgroups() {
  local mount name
  for mount in $(cgroup_mounts); do
    mkdir -p "$mount/$cgroup"
    if [ -e "$mount/cgroup.controllers" ]; then # version 2: a child has only what its parent hands down
      for name in cpu cpuset hugetlb memory pids; do
        if grep -qw $name "$mount/cgroup.controllers"; then echo +$name >"$mount/cgroup.subtree_control"; fi
      done
    elif [ -e "$mount/cpuset.cpus" ]; then # version 1: a new cpuset starts empty
      for name in cpuset.cpus cpuset.mems; do cat "$mount/$name" >"$mount/$cgroup/$name"; done
    fi
  done
}

# Installing the package would have made these links. Prefer nftables where the kernel has it.
link_iptables() {
  local backend=legacy name
  if xtables-nft-multi iptables -t nat -S >/dev/null 2>&1; then backend=nft; fi
  for name in ip{,6}tables{,-save,-restore}; do ln -s "$(command -v xtables-$backend-multi)" "$dir/bin/$name"; done
  hash -r
}

import_image() { # NAME CMD-AS-JSON [SCRIPT-TO-REPLACE-SH]: busybox alone, in the layout that ctr reads
  local work=/run/image${3:+-broken} applet
  if [ ! -d $work ]; then
    mkdir -p $work/root/{bin,tmp,etc} && chmod 1777 $work/root/tmp
    cp "$(command -v busybox)" $work/root/bin/
    for applet in $(busybox --list); do [ "$applet" = busybox ] || ln -s busybox "$work/root/bin/$applet"; done
    if [ -n "${3:-}" ]; then
      rm $work/root/bin/sh && printf '#!/bin/ash\n%s\n' "$3" >$work/root/bin/sh && chmod 755 $work/root/bin/sh
    fi
    tar -C $work/root -cf $work/layer.tar .
  fi
  # The label gives each tag an image id of its own.
  printf '{"architecture":"%s","os":"linux","config":{"Env":["PATH=/bin"],"Cmd":%s,"Labels":{"name":"%s"}},
    "rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$(dpkg --print-architecture)" "$2" "$1" "$(sha256sum $work/layer.tar | cut -d' ' -f1)" >$work/config.json
  printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' "$1" >$work/manifest.json
  tar -C $work -cf $work/image.tar manifest.json config.json layer.tar
  ctr -n k8s.io images import $work/image.tar >/dev/null
}

start() { # NAME COMMAND...
  local name=$1; shift
  { "$@" >"$dir/log/$name.log" 2>&1 || true; echo "$name ended: $(tail -n 1 "$dir/log/$name.log")"; kill -TERM $$; } &
}

# The loops here have no deadline of their own: node.py has one, and ends this process when it passes.
run() {
  trap 'exit 1' TERM # a node that has lost one of its programs stops, rather than half works
  local folder flag tag
  mount --make-rshared /
  for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs $folder; done
  # The kubelet rewrites these machine-wide settings when it starts: give it private copies.
  for flag in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_max{keys,bytes}; do
    [ -e /proc/sys/$flag ] || continue
    cat /proc/sys/$flag >"/run/${flag//\//.}"; mount --bind "/run/${flag//\//.}" /proc/sys/$flag
  done
  link_iptables
  until ip link show eth0 >/dev/null 2>&1; do sleep 0.05; done
  ip link set lo up; ip addr add $node_ip/30 dev eth0; ip link set eth0 up
  ip route add $service_net dev eth0 # Service addresses need a route before kube-proxy rewrites them
  echo 1 >/proc/sys/net/ipv4/ip_forward
  [ -d /proc/sys/net/bridge ] || { echo "the kernel lacks br_netfilter: run modprobe br_netfilter"; exit 1; }
  echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables

  local admin=(--kubeconfig "$dir/admin.kubeconfig")
  start etcd etcd --data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  start containerd containerd --config "$dir/containerd.toml"
  start apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $node_ip \
    --tls-cert-file "$dir/tls.crt" --tls-private-key-file "$dir/tls.key" --token-auth-file "$dir/tokens.csv" \
    --authorization-mode RBAC --service-cluster-ip-range $service_net --enable-priority-and-fairness=false \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$dir/sa.key" --service-account-signing-key-file "$dir/sa.key" \
    --kubelet-preferred-address-types InternalIP --kubelet-client-certificate "$dir/tls.crt" --kubelet-client-key "$dir/tls.key"
  until [ -S /run/containerd/containerd.sock ]; do sleep 0.1; done
  import_image lab.test/pause:1 '["sleep","2147483647"]'
  for tag in 1 2 3; do import_image lab.test/busybox:$tag '["sh"]'; done
  # A bad release for the benchmark: it pulls and starts, then crashes whatever it is told to run.
  import_image lab.test/busybox:3.1 '["sh"]' 'echo "fatal error: unexpected signal during start-up" >&2; exit 139'
  until kubectl "${admin[@]}" get --raw /readyz >/dev/null 2>&1; do sleep 0.2; done
  start controllers kube-controller-manager "${admin[@]}" --leader-elect=false --secure-port 0 \
    --service-account-private-key-file "$dir/sa.key" --root-ca-file "$dir/tls.crt" \
    --flex-volume-plugin-dir /run/volume-plugins
  start scheduler kube-scheduler "${admin[@]}" --leader-elect=false --secure-port 0
  start kubelet kubelet "${admin[@]}" --config "$dir/kubelet.yaml" --hostname-override node-1 --node-ip $node_ip
  start proxy kube-proxy "${admin[@]}" --hostname-override node-1 --cluster-cidr $pod_net --conntrack-max-per-core 0
  start dns coredns -conf "$dir/Corefile"
  wait
}

prepare() {
  mkdir -m 700 "$dir"; cd "$dir"; mkdir bin cni log
  write_config
  make_cgroups
}

connect() {
  until [ "$(readlink "/proc/$1/ns/net")" != "$(readlink /proc/self/ns/net)" ]; do sleep 0.05; done
  ip link add $link type veth peer name eth0 netns "$1"
  ip addr add $host_ip/30 dev $link; ip link set $link up
}

images() {
  nsenter --target "$1" --mount --pid="/proc/$1/ns/pid_for_children" ctr -n k8s.io "${@:2}"
}

clean() {
  # The kernel removes the link along with the namespace, and may get there first.
  while ip link show $link >/dev/null 2>&1; do ip link del $link || sleep 0.1; done
  local mount
  for mount in $(cgroup_mounts); do
    while [ -d "$mount/$cgroup" ]; do find "$mount/$cgroup" -depth -type d -delete || sleep 0.1; done
  done
}

case $verb in
  prepare | run | connect | images | clean) "$verb" "${@:3}" ;;
  *) echo "usage: node.sh prepare|run|connect|images|clean DIR" >&2; exit 2 ;;
esac
