package httpapi

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/warrenmq/warren/server/internal/broker"
	"github.com/warrenmq/warren/storage/model"
)

// The forms of W3C Trace Context. A later version of traceparent may have more fields.
var (
	traceparentForm  = regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-[!-+\--~]{0,200})?$`)
	tracestateMember = regexp.MustCompile(`^[a-z0-9][a-z0-9_*/@-]{0,255}=[ -+\--<>-~]{1,256}$`)
)

const mostTracestateMembers = 32

// mendTrace leaves a request one valid trace context or none. A fault in it must not fail the request.
func mendTrace(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		parents, states := r.Header["Traceparent"], r.Header["Tracestate"]
		delete(r.Header, "Tracestate")
		if len(parents) != 1 || !isTraceparent(parents[0]) {
			delete(r.Header, "Traceparent")
		} else if state := joinTracestate(states); state != "" {
			r.Header.Set("Tracestate", state)
		}
		next.ServeHTTP(w, r)
	})
}

func isTraceparent(text string) bool {
	fields := traceparentForm.FindStringSubmatch(text)
	if fields == nil {
		return false
	}
	version, traceID, parentID, rest := fields[1], fields[2], fields[3], fields[4]
	return version != "ff" && (version != "00" || rest == "") && strings.Trim(traceID, "0") != "" && strings.Trim(parentID, "0") != ""
}

// joinTracestate makes one list of the header's lines, or returns "" if that is not valid.
func joinTracestate(lines []string) string {
	var members []string
	for member := range strings.SplitSeq(strings.Join(lines, ","), ",") {
		if member = strings.Trim(member, " \t"); member == "" {
			continue
		}
		if len(members) == mostTracestateMembers || !tracestateMember.MatchString(member) {
			return ""
		}
		members = append(members, member)
	}
	return strings.Join(members, ",")
}

func traceOf(parent, state *string) broker.Trace {
	return broker.Trace{Parent: model.Or(parent, ""), State: model.Or(state, "")}
}
