package httpapi

import (
	"net/http"
	"net/netip"

	"github.com/warrenmq/warren/storage/model"
)

// peerAddress is where a request comes from.
func peerAddress(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // a node listens only on TCP
	return peer.Addr().Unmap()
}

// clientAddress takes an IPv6 network for one address, since one machine can use all of it.
func clientAddress(r *http.Request) string {
	address := peerAddress(r)
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

func clientOf(r *http.Request) model.Client {
	return model.NewClient(peerAddress(r).String(), r.UserAgent())
}
