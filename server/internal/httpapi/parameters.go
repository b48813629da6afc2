package httpapi

import (
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-json-experiment/json"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/text"
	"github.com/warrenmq/warren/storage/model"
)

const (
	vhostRoute = "/v1/vhosts/{vhost}"
	paging     = "limit cursor prefix"
)

// queryParameters lists those of each route that has any. A test holds it to openapi.yaml.
var queryParameters = map[string]string{
	"GET /v1/audit":                                 "limit cursor user action vhost name",
	"GET /v1/definitions":                           "vhost",
	"POST /v1/definitions":                          "vhost dry_run skip_unsupported update force",
	"GET /v1/users":                                 paging,
	"GET /v1/users/{name}/permissions":              paging,
	"GET /v1/users/{name}/tokens":                   paging,
	"GET /v1/vhosts":                                paging,
	"GET " + vhostRoute + "/bindings":               paging + " source destination destination_type",
	"GET " + vhostRoute + "/channels":               paging,
	"GET " + vhostRoute + "/connections":            paging,
	"GET " + vhostRoute + "/consumers":              paging + " queue",
	"DELETE " + vhostRoute + "/consumers/{tag}":     "requeue",
	"GET " + vhostRoute + "/exchanges":              paging,
	"DELETE " + vhostRoute + "/exchanges/{name}":    "if_unused",
	"GET " + vhostRoute + "/permissions":            paging,
	"GET " + vhostRoute + "/queues":                 paging + " channel",
	"DELETE " + vhostRoute + "/queues/{name}":       "if_empty if_unused",
	"PATCH " + vhostRoute + "/queues/{name}":        "force",
	"POST " + vhostRoute + "/queues/{name}/get-raw": "wait_ms auto_ack lease_ms",
	"GET " + vhostRoute + "/outbox":                 "limit cursor",
	"GET " + vhostRoute + "/schedules":              paging,
	"GET " + vhostRoute + "/queues/{name}/messages": "state limit cursor message_id ordering_key routing_key type correlation_id header contains " +
		"error_contains published_after published_before outcome finished_after finished_before",
	"POST " + vhostRoute + "/exchanges/{name}/publish-raw": "routing_key headers message_id content_encoding correlation_id reply_to type app_id " +
		"priority persistent mandatory ttl_ms delay_ms deliver_at ordering_key dedup_key dedup_window_ms",
}

// refuseStrays keeps an if_empty or a dry_run that is misspelt, or in the wrong place, from being taken as absent.
func (h *handler) refuseStrays(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 && (r.Method == http.MethodDelete || r.Method == http.MethodGet) && !h.decode(w, r, &struct{}{}) {
			return
		}
		if r.URL.RawQuery != "" && strings.HasPrefix(r.URL.Path, "/v1/") {
			known := strings.Fields(queryParameters[r.Method+" "+chi.RouteContext(r.Context()).RoutePattern()])
			if err := checkQuery(r.URL.RawQuery, known); err != nil {
				h.fail(w, r, err)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func checkQuery(rawQuery string, known []string) error {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return model.Invalid("", "The query string is malformed: %s. Percent-encode its values.", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case len(known) == 0:
			return model.Invalid(name, "This route takes no query parameter, and got %q. Its fields go in a JSON body.", clip(name))
		case !slices.Contains(known, name):
			return model.Invalid(name, "The query parameter %q is unknown. %s", clip(name), hint(name, known))
		}
	}
	return nil
}

// refuseParameter answers for the generated code, which reads paths, queries and headers.
func (h *handler) refuseParameter(w http.ResponseWriter, r *http.Request, err error) {
	if malformed, ok := errors.AsType[*api.InvalidParamFormatError](err); ok {
		name, expected := malformed.ParamName, "is malformed"
		switch {
		case strings.Contains(r.URL.Path, "/exchanges//"):
			expected = "must not be empty. The default exchange is amq.default"
		case len(r.URL.Query()[name]) > 1:
			expected = "is given more than once"
		case strings.HasSuffix(name, "_ms") || name == "limit" || name == "priority":
			expected = "must be a whole number"
		case r.URL.Query().Has(name):
			expected = "must be true or false"
		}
		h.fail(w, r, model.Invalid(name, "%s %s.", name, expected))
		return
	}
	if repeated, ok := errors.AsType[*api.TooManyValuesForParamError](err); ok {
		h.fail(w, r, model.Invalid(repeated.ParamName, "%s is given more than once.", repeated.ParamName))
		return
	}
	h.fail(w, r, model.Invalid("", "%s.", err))
}

// timeOf reads a time in a query as a body's would be read. The generated code would take a bare date as midnight in UTC.
func timeOf(name string, given *string) (at *time.Time, err error) {
	if given == nil {
		return nil, nil
	}
	if json.Unmarshal(appendString(nil, "", *given), &at) != nil {
		return nil, model.Invalid(name, "%s must be %s. In a query, write a plus sign as %%2B.", name, timeForm)
	}
	return at, nil
}

// pageOf reads a list's paging parameters.
func pageOf(limit *int, cursor, prefix *string) (model.Page, error) {
	after, err := base64.RawURLEncoding.DecodeString(model.Or(cursor, ""))
	if err != nil || !text.IsValid(after) {
		return model.Page{}, model.ErrBadCursor
	}
	if err := model.CheckRange("limit", limit, 1, model.MaxBatch); err != nil {
		return model.Page{}, err
	}
	page := model.Page{Prefix: model.Or(prefix, ""), After: string(after), Limit: model.Or(limit, 100)}
	return page, model.CheckKey("prefix", page.Prefix)
}

// cursorOf is the cursor of the page after a key, or nil for "".
func cursorOf(after string) *string {
	return optional(base64.RawURLEncoding.EncodeToString([]byte(after)))
}

// listed is the shape that every list of the API has.
type listed[Item any] struct {
	Items      []Item  `json:"items"`
	NextCursor *string `json:"next_cursor,omitzero"`
}

// respondList reads the paging parameters, fetches that page and answers with it.
func respondList[T, Item any](w http.ResponseWriter, limit *int, cursor, prefix *string, show func(T) Item,
	fetch func(model.Page) (model.Listing[T], error),
) error {
	page, err := pageOf(limit, cursor, prefix)
	if err != nil {
		return err
	}
	listing, err := fetch(page)
	if err != nil {
		return err
	}
	respond(w, http.StatusOK, listed[Item]{convert(listing.Items, show), cursorOf(listing.Next)})
	return nil
}

// convert returns nil only for nil.
func convert[From, To any](items []From, each func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = each(item)
	}
	return converted
}
