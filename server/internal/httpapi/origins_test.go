package httpapi

import (
	"slices"
	"strings"
	"testing"
)

func TestAnOriginIsSpeltAsABrowserWould(t *testing.T) {
	for text, want := range map[string]string{
		"HTTPS://App.Example/": "https://app.example", "https://a.example:443": "https://a.example", "http://a.example:443": "http://a.example:443",
		"http://[0:0::1]:80": "http://[::1]", "http://127.0.0.1:05173": "http://127.0.0.1:5173", "capacitor://localhost": "capacitor://localhost",
	} {
		if got, err := ParseOrigins([]string{text}, false); err != nil || !slices.Equal(got, Origins{want}) {
			t.Errorf("%q gives %q (%v), want %q", text, got, err, want)
		}
	}
}

func TestAnOriginThatWouldMisleadIsRefused(t *testing.T) {
	for text, phrase := range map[string]string{
		"*": "no wildcards", "https://*.example": "no wildcards", "null": "any site", "file:///index.html": "any site",
		"https://a.example/app": "leave out", "https://a.example?": "leave out", "https://a.example/#x": "leave out",
		"": "scheme", "a.example": "scheme", "localhost:5173": "scheme", "//a.example": "scheme", "https://u@a.example": "scheme",
		"https://bücher.example": "ASCII", "https://a.example:70000": "port", "https://:1": "host",
	} {
		if _, err := ParseOrigins([]string{"https://good.example", text}, false); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q gives %v, want an error that says %q", text, err, phrase)
		}
	}
	for text, allowed := range map[string]bool{
		"http://localhost:5173": true, "http://[::1]:1": true, "https://a.example": false, "http://localhost.example": false,
	} {
		if _, err := ParseOrigins([]string{text}, true); (err == nil) != allowed {
			t.Errorf("with --no-auth, %q gives %v", text, err)
		}
	}
}
