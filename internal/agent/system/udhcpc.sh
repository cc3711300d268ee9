#!/bin/sh
# udhcpc runs this with the event as its argument, and the lease in the environment.
# shellcheck disable=SC2154,SC2086
case "$1" in
  deconfig) ip -4 addr flush dev "$interface" ;;
  bound | renew)
    [ "$1" = renew ] || ip -4 addr flush dev "$interface"
    ip addr add "$ip/${mask:-24}" dev "$interface"
    [ -z "$mtu" ] || ip link set dev "$interface" mtu "$mtu"
    # Each port keeps its own routes, so that the agent can try them in turn.
    metric="$(cat "/sys/class/net/$interface/ifindex")"
    set -- $staticroutes ${router:+0.0.0.0/0 ${router%% *}}
    while [ $# -ge 2 ]; do
      if [ "$2" = 0.0.0.0 ]; then
        ip route add "$1" dev "$interface" metric "$metric"
      else
        ip route add "$1" via "$2" dev "$interface" metric "$metric" onlink
      fi
      shift 2
    done
    for server in $dns; do echo "nameserver $server"; done >"/run/agent/dns.$interface"
    cat /run/agent/dns.* >/etc/resolv.conf
    echo "$ip/${mask:-24}${router:+, gateway $router}" >"/run/agent/lease.$interface"
    ;;
esac
exit 0
