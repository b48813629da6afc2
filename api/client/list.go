package client

import (
	"context"
	"iter"
	"net/http"
)

// list yields the items of every page. Only the lack of a cursor ends it, since a page may be empty.
func list[T any](ctx context.Context, c *Client, name string, fetch func(ctx context.Context, limit *int, cursor *string) (*http.Response, error)) iter.Seq2[T, error] {
	type page struct {
		Items      []T     `json:"items"`
		NextCursor *string `json:"next_cursor"`
	}
	return func(yield func(T, error) bool) {
		var cursor *string
		// The first page is short, because many callers want only a few.
		for limit := 100; ; limit = maxPerRequest {
			next, err := do[page](ctx, c, request{name: name, send: func(ctx context.Context) (*http.Response, error) {
				return fetch(ctx, &limit, cursor)
			}})
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range next.Items {
				if !yield(item, nil) {
					return
				}
			}
			if cursor = next.NextCursor; cursor == nil {
				return
			}
		}
	}
}
