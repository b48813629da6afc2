package definitions

import (
	"context"

	"github.com/warrenmq/warren/storage/model"
)

// losses says what each edit of a queue discards, and how many messages that makes in all.
func (s Service) losses(ctx context.Context, edits []model.QueueChange) (each notes, total int64, err error) {
	for _, edit := range edits {
		loss, err := s.Topology.LossOf(ctx, edit)
		if err != nil {
			return nil, 0, err
		}
		edited := about(queue, edit.Queue.Name, edit.Vhost.Name)
		if loss.Messages > 0 {
			each.add(edited, "the update discards %d of its messages", loss.Messages)
		}
		if loss.History > 0 {
			each.add(edited, "the update cuts short the history of %d of its done messages", loss.History)
		}
		total += loss.Messages + loss.History
	}
	return each, total, nil
}

func (s Service) refuseLosses(ctx context.Context, edits []model.QueueChange) error {
	each, total, err := s.losses(ctx, edits)
	if err != nil {
		return err
	}
	refusal := model.Errorf(model.Conflict, "Nothing was imported, because messages would be lost, %d in all. Change the file, or go ahead with force: %s.",
		total, firstFew(each.lines(), "; "))
	refusal.WouldDiscard = total
	return refusal
}
