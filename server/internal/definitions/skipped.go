package definitions

import (
	"fmt"
	"slices"

	"github.com/warrenmq/warren/storage/model"
)

// lose notes that a binding goes with whichever of these is left out. Nothing has checked its names, so they are clipped.
func (f *file) lose(b model.Binding, with ...subject) {
	line := fmt.Sprintf("from %.255q to %s %.255q with key %.255q", b.Source, destinationOf(b).kind, b.Destination, b.RoutingKey)
	if b.Arguments != "{}" {
		line += fmt.Sprintf(" and arguments %.255s", b.Arguments)
	}
	for _, s := range with {
		f.lostBindings[s] = append(f.lostBindings[s], line)
	}
}

// nameLostBindings adds to the note on each thing that is skipped the first few of the bindings that go with it.
func (f *file) nameLostBindings() {
	for i, skipped := range f.unsupported {
		lost := slices.Compact(slices.Sorted(slices.Values(f.lostBindings[skipped.subject])))
		delete(f.lostBindings, skipped.subject) // an entry may be repeated
		switch {
		case len(lost) == 1:
			f.unsupported[i].remark += ". Its binding goes with it: " + lost[0]
		case len(lost) > 1:
			f.unsupported[i].remark += fmt.Sprintf(". Its %d bindings go with it: %s", len(lost), firstFew(lost, "; "))
		}
	}
}
