package model

// Page selects part of a list that is sorted by name.
type Page struct {
	Prefix string
	// After is the last name of the page before. Empty starts the list.
	After string
	Limit int
}

// Listing is one page of a list.
type Listing[T any] struct {
	Items []T
	// Next is the After of the next page, or empty on the last.
	Next string
}

// List fills a page with the items that the user may see, however many others lie between them.
func List[T any](page Page, fetch func(Page) ([]T, error), key func(T) string, visible func(T) bool) (Listing[T], error) {
	var listing Listing[T]
	wanted := page.Limit
	for page.Limit++; ; page.Limit = max(page.Limit, MaxBatch) {
		items, err := fetch(page)
		if err != nil {
			return listing, err
		}
		for _, item := range items {
			if !visible(item) {
				continue
			}
			if len(listing.Items) == wanted {
				listing.Next = key(listing.Items[wanted-1])
				return listing, nil
			}
			listing.Items = append(listing.Items, item)
		}
		if len(items) < page.Limit {
			return listing, nil
		}
		page.After = key(items[len(items)-1])
	}
}
