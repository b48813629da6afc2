package httpapi

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Proxies are the balancers whose X-Forwarded-For is believed.
type Proxies []netip.Prefix

// ParseProxies reads the values of --trusted-proxies.
func ParseProxies(texts []string) (proxies Proxies, err error) {
	for _, text := range texts {
		text = strings.TrimSpace(text)
		network, _ := netip.ParsePrefix(text)
		if address, err := netip.ParseAddr(text); err == nil {
			address = address.Unmap()
			network = netip.PrefixFrom(address, address.BitLen())
		}
		switch {
		case !network.IsValid() || network.Addr().Is4In6():
			return nil, fmt.Errorf("--trusted-proxies cannot hold %q: write an IP address or a range, such as 10.0.0.5 or 10.0.0.0/24", text)
		case network.Bits() == 0:
			return nil, fmt.Errorf("--trusted-proxies cannot hold %q, since any client could then choose its own address: name only the balancers", text)
		}
		proxies = append(proxies, network)
	}
	return proxies, nil
}

// findClient puts the client's address in place of a proxy's, for all that reads a request's RemoteAddr.
func (p Proxies) findClient(next http.Handler) http.Handler {
	if len(p) == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if peer, ok := parseHop(r.RemoteAddr); ok && p.trusts(peer) {
			r.RemoteAddr = netip.AddrPortFrom(p.clientBehind(peer, r.Header["X-Forwarded-For"]), 0).String()
		}
		next.ServeHTTP(w, r)
	})
}

// clientBehind reads from the right, where each proxy adds its own peer. What stands before the first stranger, that stranger wrote.
func (p Proxies) clientBehind(peer netip.Addr, lines []string) netip.Addr {
	for _, line := range slices.Backward(lines) {
		for line != "" {
			comma := strings.LastIndexByte(line, ',')
			text := strings.TrimSpace(line[comma+1:])
			if line = line[:max(comma, 0)]; text == "" {
				continue
			}
			hop, ok := parseHop(text)
			if !ok {
				return peer
			}
			if peer = hop; !p.trusts(peer) {
				return peer
			}
		}
	}
	return peer
}

func (p Proxies) trusts(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// parseHop allows a port, which some balancers add. It drops a zone, which could be any text.
func parseHop(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	}
	return address.Unmap().WithZone(""), address.IsValid()
}
