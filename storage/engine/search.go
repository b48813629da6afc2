package engine

import (
	"context"
	"math"
	"slices"

	"github.com/warrenmq/warren/storage/model"
)

// One search looks at no more than this.
const searchRows, searchBytes = 100_000, 64 << 20

// Search finds up to "limit" whole messages after a place, and changes nothing. Ready ones, if no others are wanted, come in the
// order of delivery. If there may be more, next is the place that leads to them.
func (e *Engine) Search(ctx context.Context, selection Selection, after model.Place, limit int) (found []model.Peeked, next *model.Place, err error) {
	s := span{inLanes: slices.Equal(selection.States, []model.State{model.Ready}), after: after, upTo: math.MaxInt64, limit: limit + 1}
	var rows, bytes, weight int
scanning:
	for next = &after; next != nil && rows < searchRows && bytes < searchBytes; s.limit = partRows {
		s.after = *next
		part, err := e.scan(ctx, selection, s)
		if err != nil {
			return nil, nil, err
		}
		next, rows, bytes = part.next, rows+part.rows, bytes+part.bytes
		for _, m := range part.found {
			if weight += m.Weight(); len(found) == limit || len(found) > 0 && weight > model.MaxResponseBytes {
				next = new(s.keyOf(&found[len(found)-1]))
				break scanning
			}
			found = append(found, m)
		}
	}
	found, err = e.makeWhole(ctx, found, func(*model.Message) bool { return true })
	return found, next, err
}
