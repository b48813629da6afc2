package storage

import (
	"fmt"

	"github.com/warrenmq/warren/storage/model"
)

// admit decides a write against the locked state and those admitted before it. A refused write leaves no trace.
func (p *plan) admit(write *Write) ([]model.Receipt, error) {
	if err := p.checkPremises(write); err != nil {
		return nil, err
	}
	receipts, targets := make([]model.Receipt, len(write.Entries)), make([][]*target, len(write.Entries))
	if index, refusal := p.reserve(write, receipts, targets); refusal != nil {
		for i, entry := range write.Entries {
			if entry.Dedup != nil && len(targets[i]) > 0 {
				delete(p.seen, entry.Dedup.digests[0])
			}
		}
		if len(write.Entries) > 1 {
			refusal.Detail = fmt.Sprintf("Nothing was applied, because of the message at index %d. %s", index, refusal.Detail)
		}
		return nil, refusal
	}

	for i := range write.Entries {
		entry := &write.Entries[i]
		p.addEntry(entry, targets[i])
		if write.ConfirmOn != 0 {
			p.confirms[write.ConfirmOn]++
			p.changeOf(write.ConfirmOn).published++
			receipts[i].Sequence = p.confirms[write.ConfirmOn]
		}
		// A confirm number or a duplicate is a promise too, though no queue takes the message.
		p.flush = p.flush || entry.Message.Persistent && (write.ConfirmOn != 0 || receipts[i].Duplicate)
	}
	p.addSettlements(write)
	if write.Source != nil {
		p.addSource(*write.Source, &write.Entries[0].Message)
	}
	return receipts, nil
}

func (p *plan) checkPremises(write *Write) error {
	if !p.vhostExists || write.Routing != (RoutingVersion{}) && write.Routing != p.routing {
		return ErrStaleRouting
	}
	if _, open := p.confirms[write.ConfirmOn]; write.ConfirmOn != 0 && !open {
		return model.ErrChannelClosed
	}
	if write.Source != nil {
		if _, locked := p.sources[*write.Source]; !locked {
			return ErrMoved
		}
	}
	var lost []string
	note := func(lease model.Lease) {
		if !p.leases[lease] {
			lost, p.lost = append(lost, lease.Tag()), append(p.lost, lease[:])
		}
	}
	for _, lease := range write.Acks {
		note(lease)
	}
	for _, returned := range write.Returns {
		note(returned.Lease)
	}
	if lost != nil {
		return model.LeasesLost(lost)
	}
	return nil
}

// reserve fills in each entry's receipt and queues, and takes its dedup key. It returns the entry that is refused, if any is.
func (p *plan) reserve(write *Write, receipts []model.Receipt, targets [][]*target) (index int, refusal *model.Error) {
	for i := range write.Entries {
		if receipts[i], targets[i], refusal = p.resolve(&write.Entries[i]); refusal != nil {
			return i, refusal
		}
	}
	return checkRoom(write, targets)
}

// resolve finds the queues that exist among an entry's, and takes its dedup key. A duplicate has no queues.
func (p *plan) resolve(entry *Entry) (model.Receipt, []*target, *model.Error) {
	if entry.Dedup != nil {
		if first, repeats, refusal := entry.Dedup.repeats(p.seen); repeats {
			return first, nil, refusal
		}
	}
	message := &entry.Message
	targets := make([]*target, 0, len(entry.Queues))
	for _, name := range entry.Queues {
		if queue := p.queues[name]; queue != nil {
			targets = append(targets, queue)
		}
	}
	if len(targets) == 0 && entry.Mandatory {
		return model.Receipt{}, nil, unroutable(message)
	}
	if entry.Dedup != nil && len(targets) > 0 {
		repeat := model.Receipt{MessageID: message.ID, QueueCount: len(targets), Duplicate: true, ReplyQueue: entry.Dedup.ReplyQueue}
		p.seen[entry.Dedup.digests[0]] = firstUse{repeat, entry.Dedup.Fingerprint}
	}
	return model.Receipt{MessageID: message.ID, QueueCount: len(targets)}, targets, nil
}

func unroutable(m *model.Message) *model.Error {
	if m.Exchange == model.DefaultExchange {
		return model.Errorf(model.Unroutable,
			"There is no queue %q, so the message was not published. Declare the queue first, or set mandatory to false to discard such a message.", m.RoutingKey)
	}
	return model.Errorf(model.Unroutable,
		"The message is mandatory, and the exchange %q leads to no queue for the routing key %q.", m.Exchange, m.RoutingKey)
}
