package workcmd

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// shortestToken keeps a piece of a URL such as "v=1" or "/hooks" from being taken for a secret.
const shortestToken = 8

// redactor hides what may be a credential in an endpoint's answer. Error pages often repeat the
// request, and anyone who may read the queue sees the reason.
func redactor(endpoint *url.URL, signingSecret string) *strings.Replacer {
	secrets := slices.Concat(strings.Split(endpoint.EscapedPath(), "/"), strings.Split(endpoint.Path, "/"))
	for pair := range strings.SplitSeq(endpoint.RawQuery, "&") {
		value := pair[strings.Index(pair, "=")+1:]
		decoded, _ := url.QueryUnescape(value)
		secrets = append(secrets, pair, value, decoded)
	}
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestToken })
	secrets = append(secrets, strings.TrimPrefix(signingSecret, "whsec_"))
	if login := endpoint.User; login != nil {
		password, _ := login.Password()
		secrets = append(secrets, cmp.Or(password, login.Username()), base64.StdEncoding.EncodeToString([]byte(login.Username()+":"+password)))
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may begin another
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, secret, "[hidden]")
		}
	}
	return strings.NewReplacer(pairs...)
}
