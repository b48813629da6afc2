package httpapi

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rs/cors"

	"github.com/warrenmq/warren/storage/model"
)

// Origins are the other sites whose pages may call the API, spelt as a browser spells them in the Origin header.
type Origins []string

var (
	plainHost    = regexp.MustCompile(`^[a-z0-9_.-]+$`)
	defaultPorts = map[string]uint64{"http": 80, "https": 443}
)

// ParseOrigins reads the values of --cors-origin.
func ParseOrigins(texts []string, noAuth bool) (origins Origins, err error) {
	for _, text := range texts {
		origin, err := parseOrigin(strings.ToLower(strings.TrimSpace(text)), noAuth)
		if err != nil {
			return nil, fmt.Errorf("--cors-origin cannot be %q: %w", text, err)
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

func parseOrigin(text string, noAuth bool) (string, error) {
	errForm := errors.New("write a scheme, a host in ASCII and any port, such as https://app.example.com")
	site, err := url.Parse(text)
	switch {
	case strings.Contains(text, "*"):
		return "", errors.New("name each site, since there are no wildcards")
	case text == "null" || strings.HasPrefix(text, "file:"):
		return "", errors.New("a local file has the origin null, which any site can give itself")
	case err != nil || site.Scheme == "" || site.Host == "" || site.User != nil:
		return "", errForm
	case site.Path != "" && site.Path != "/" || strings.ContainsAny(text, "?#"):
		return "", errors.New("leave out all that follows the host and port, since a browser cannot keep one site's pages apart")
	case noAuth && !isLocalHost(site.Host):
		return "", errors.New("with --no-auth its pages would be administrators, so only localhost and loopback addresses are allowed")
	}
	host := site.Hostname()
	if address, err := netip.ParseAddr(host); err == nil && address.Is6() {
		host = "[" + address.String() + "]"
	} else if !plainHost.MatchString(host) {
		return "", errForm
	}
	if site.Port() != "" {
		port, err := strconv.ParseUint(site.Port(), 10, 16)
		if err != nil || port == 0 {
			return "", errForm
		}
		if port != defaultPorts[site.Scheme] {
			host += ":" + strconv.FormatUint(port, 10)
		}
	}
	return site.Scheme + "://" + host, nil
}

// share answers preflights, and lets the sites read answers. It never allows credentials, so a browser shows a page no
// answer to a request that it added remembered ones to.
func (o Origins) share(next http.Handler) http.Handler {
	if len(o) == 0 {
		return next // the library would allow every site
	}
	return cors.New(cors.Options{
		AllowedOrigins: o,
		AllowedMethods: append([]string{http.MethodHead}, apiMethods...),
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{
			"Allow", "Content-Encoding", "Retry-After", "WWW-Authenticate", "X-Request-Id",
			"Warren-Delivery-Count", "Warren-Delivery-Tag", "Warren-Ordering-Key",
		},
		MaxAge: 600,
	}).Handler(next)
}

var crossOrigin = http.NewCrossOriginProtection()

// checkSite keeps other sites from using the Basic credentials that a browser remembers, and adds to any site's form.
func (h *handler) checkSite(r *http.Request) error {
	if !slices.Contains(h.origins, r.Header.Get("Origin")) {
		if crossOrigin.Check(r) != nil {
			return model.Errorf(model.AccessRefused, "A page of another site may not write to Warren, unless --cors-origin names that site. "+
				"If this is Warren's own console, have the proxy pass on the Host header.")
		}
		return nil
	}
	scheme, _, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// A named site can read answers too, so its reads are judged as writes. It may also be the console's own.
	asWrite := &http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}
	if scheme != "" && !strings.EqualFold(scheme, "Bearer") && crossOrigin.Check(asWrite) != nil {
		return model.Errorf(model.AccessRefused, "A page of another site must log in with a token, as Authorization: Bearer.")
	}
	return nil
}
