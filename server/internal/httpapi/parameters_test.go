package httpapi

import (
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/storage/model"
)

func TestQueryParametersAreThoseOfTheSpec(t *testing.T) {
	spec, err := openapi3.NewLoader().LoadFromData(api.Spec)
	if err != nil {
		t.Fatal(err)
	}
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			var want []string
			for _, parameter := range slices.Concat(item.Parameters, operation.Parameters) {
				if parameter.Value.In == openapi3.ParameterInQuery {
					want = append(want, parameter.Value.Name)
				}
			}
			got := strings.Fields(queryParameters[method+" "+path])
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("%s %s takes %v, and the spec says %v", method, path, got, want)
			}
		}
	}
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"", "am9icw", "Mi4xNw", "AA", "_w", "a=", "LTEuLTE", "MS45MjIzMzcyMDM2ODU0Nzc1ODA3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		page, err := pageOf(nil, &cursor, nil)
		if err != nil {
			if model.CodeOf(err) != model.InvalidRequest {
				t.Fatalf("got %v", err)
			}
			return
		}
		if again, err := pageOf(nil, cursorOf(page.After), nil); err != nil || again != page {
			t.Fatalf("%q comes back as %q, %v", page.After, again.After, err)
		}
		if place, ok := model.ParseCursor(page.After); ok && place.Position+1 <= 0 {
			t.Fatalf("the place %v would overflow in SQL", place)
		}
	})
}

func FuzzTag(f *testing.F) {
	for _, seed := range []string{"", "0000000000000001464a724f7be7322f", "0000000000000001464A724F7BE7322F", strings.Repeat("z", 32), "é"} {
		f.Add(int64(7), seed)
	}
	f.Fuzz(func(t *testing.T, queueID int64, tag string) {
		if lease, ok := model.ParseTag(queueID, tag); ok && (lease.QueueID() != queueID || !strings.EqualFold(lease.Tag(), tag)) {
			t.Fatalf("%q on queue %d is read as %q on queue %d", tag, queueID, lease.Tag(), lease.QueueID())
		}
	})
}
