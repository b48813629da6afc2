package httpapi

import (
	"net/http"
	"strings"
	"testing"
)

func TestTheClientIsTheFirstStrangerFromTheRight(t *testing.T) {
	proxies, err := ParseProxies([]string{"10.0.0.9/24", " ::ffff:192.0.2.1", "fe80::/64"})
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct{ peer, lines, want string }{
		{"198.51.100.1:1", "203.0.113.7", "198.51.100.1"},
		{"10.0.0.1:1", "", "10.0.0.1"},
		{"10.0.0.1:1", "203.0.113.7", "203.0.113.7"},
		{"10.0.0.1:1", "198.51.100.1, 203.0.113.7, 192.0.2.1", "203.0.113.7"},
		{"10.0.0.1:1", "10.0.0.3, 203.0.113.7", "203.0.113.7"},
		{"10.0.0.1:1", "198.51.100.1|203.0.113.7,10.0.0.2|,, 10.0.0.3,|", "203.0.113.7"},
		{"10.0.0.1:1", "10.0.0.3, 10.0.0.2", "10.0.0.3"},
		{"10.0.0.1:1", "203.0.113.7, unknown, 10.0.0.2", "10.0.0.2"},
		{"[::ffff:10.0.0.1]:1", "203.0.113.7:4711, ::ffff:10.0.0.2", "203.0.113.7"},
		{"[fe80::1%eth0]:1", "[2001:db8::7]:4711", "2001:db8::7"},
		{"10.0.0.1:1", "2001:db8::7%any text", "2001:db8::7"},
	} {
		var got string
		proxies.findClient(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got = peerAddress(r).String() })).
			ServeHTTP(nil, &http.Request{RemoteAddr: tc.peer, Header: http.Header{"X-Forwarded-For": strings.Split(tc.lines, "|")}})
		if got != tc.want {
			t.Errorf("%q from %s gives %s, want %s", tc.lines, tc.peer, got, tc.want)
		}
	}
}

func TestProxiesAreAddressesAndNotEveryone(t *testing.T) {
	for text, phrase := range map[string]string{
		"": "IP address", "balancer": "IP address", "10.0.0.1:80": "IP address", "10.0.0.0/33": "IP address", "::ffff:10.0.0.0/104": "IP address",
		"0.0.0.0/0": "any client", "::/0": "any client",
	} {
		if _, err := ParseProxies([]string{text}); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q gives %v, want an error that says %q", text, err, phrase)
		}
	}
}
