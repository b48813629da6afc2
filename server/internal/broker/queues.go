package broker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage"
	"github.com/warrenmq/warren/storage/model"
)

// FixedSettings are those that cannot be changed once a queue exists.
var FixedSettings = []string{"durable", "exclusive", "auto_delete", "single_active_consumer", "max_priority"}

// Declared is a queue after a declare.
type Declared struct {
	model.Queue
	Created bool
	// Ignored names the editable settings that were stated and differ.
	Ignored []string
}

// DeclareQueue creates a queue unless it exists.
func (b *Broker) DeclareQueue(ctx context.Context, s Scope, name string, stated model.QueueSettings) (declared Declared, err error) {
	if err := s.checkDeclare(name, stated); err != nil {
		return declared, err
	}
	declared.Queue, err = b.Store.Queue(ctx, s.Vhost, name)
	if model.CodeOf(err) == model.NotFound {
		if model.IsReserved(name) {
			return declared, reservedName("queue", name)
		}
		declared, err = b.createQueue(ctx, s, name, stated)
	}
	if err != nil || declared.Created {
		return declared, err
	}
	if err := s.needUse(declared.QueueRef); err != nil {
		return declared, err
	}
	if declared.Ignored, err = compare(declared.Queue, stated); err != nil {
		return declared, err
	}
	if declared.Settings.ExpiresMs == nil && !*declared.Settings.AutoDelete {
		return declared, nil
	}
	if kept, err := b.Store.KeepQueue(ctx, declared.ID); err != nil || kept {
		return declared, err
	}
	return b.DeclareQueue(ctx, s, name, stated) // it went just now
}

// CreateQueue creates a queue with a new name.
func (b *Broker) CreateQueue(ctx context.Context, s Scope, stated model.QueueSettings) (Declared, error) {
	name := model.GeneratedPrefix + rand.Text()
	if err := s.checkDeclare(name, stated); err != nil {
		return Declared{}, err
	}
	return b.createQueue(ctx, s, name, stated)
}

func (s Scope) checkDeclare(name string, stated model.QueueSettings) error {
	if err := cmp.Or(s.need(auth.Configure, "queue", name), stated.Check()); err != nil {
		return err
	}
	if model.Or(stated.Exclusive, false) && s.Channel == nil {
		return model.Invalid("exclusive", "An exclusive queue belongs to a channel. Open one, and send its id in the Warren-Channel header.")
	}
	return nil
}

func (b *Broker) createQueue(ctx context.Context, s Scope, name string, stated model.QueueSettings) (declared Declared, err error) {
	settings := stated.WithDefaults()
	if err := s.needDeadLetterRights(name, settings); err != nil {
		return declared, err
	}
	declared.Queue, declared.Created, err = b.Store.CreateQueue(ctx, s.Vhost, name, settings, s.channelID())
	b.refs.forget(refKey{s.Vhost, name})
	return declared, err
}

// needDeadLetterRights keeps a user from reading a queue, or writing to an exchange, by way of dead letters.
func (s Scope) needDeadLetterRights(queue string, settings model.QueueSettings) error {
	if settings.DeadLetterExchange == nil {
		return nil
	}
	return cmp.Or(s.need(auth.Read, "queue", queue), s.need(auth.Write, "exchange", *settings.DeadLetterExchange))
}

// compare refuses a stated setting that differs and is fixed, and lists the others that differ.
func compare(queue model.Queue, stated model.QueueSettings) (ignored []string, err error) {
	type fields = map[string]jsontext.Value
	have, want := decode[fields](encode(queue.Settings.InForce())), decode[fields](encode(stated.Normalized()))
	if model.Or(stated.Exclusive, false) {
		delete(want, "durable") // it follows from exclusive
	}
	for _, field := range slices.Sorted(maps.Keys(want)) {
		switch {
		case bytes.Equal(have[field], want[field]):
		case slices.Contains(FixedSettings, field):
			return nil, unequal("queue", queue.Name, field, string(want[field]), cmp.Or(string(have[field]), "unset"))
		default:
			ignored = append(ignored, field)
		}
	}
	return ignored, nil
}

// Queue shows a queue.
func (b *Broker) Queue(ctx context.Context, s Scope, name string) (model.Queue, error) {
	err := s.needSight("queue", name)
	if isReplyQueue(name) {
		err = s.needRead(name)
	}
	if err != nil {
		return model.Queue{}, err
	}
	queue, err := b.Store.Queue(ctx, s.Vhost, name)
	if err != nil {
		return queue, err
	}
	return queue, s.needUse(queue.QueueRef)
}

// Queues lists the queues that the user has some right to.
func (b *Broker) Queues(ctx context.Context, s Scope, page model.Page) (Listing[model.Queue], error) {
	return list(page, func(page model.Page) ([]model.Queue, error) { return b.Store.Queues(ctx, s.Vhost, page) },
		func(q model.Queue) string { return q.Name }, func(q model.Queue) bool { return s.sees(q.Name) })
}

// UpdateQueue changes the editable settings of a live queue. Without force, it refuses to discard messages.
func (b *Broker) UpdateQueue(ctx context.Context, s Scope, name string, force bool, patch func(model.QueueSettings) model.QueueSettings) (model.Queue, error) {
	if err := s.need(auth.Configure, "queue", name); err != nil {
		return model.Queue{}, err
	}
	s.User = s.User.Current() // a later check must not ask the database while the queue is locked
	err := b.Store.UpdateQueue(ctx, s.Vhost, name, force, func(queue model.Queue, reach storage.Reach) (model.QueueSettings, error) {
		settings := patch(queue.Settings).WithDefaults()
		err := cmp.Or(s.needUse(queue.QueueRef), settings.Check(), s.needDeadLetterRights(name, settings))
		if err == nil && settings.Refuses() && !queue.Settings.Refuses() {
			err = s.needRightToStop(reach, name, false)
		}
		return settings, err
	})
	if err != nil {
		return model.Queue{}, err
	}
	queue, err := b.Store.Queue(ctx, s.Vhost, name)
	if model.CodeOf(err) == model.Unavailable {
		err = storage.Interrupted(err)
	}
	return queue, err
}

// DeleteQueue deletes a queue with its messages and bindings, and ends its consumers.
func (b *Broker) DeleteQueue(ctx context.Context, s Scope, name string, ifEmpty, ifUnused bool) error {
	err := s.need(auth.Configure, "queue", name)
	if isReplyQueue(name) {
		err = s.needRead(name)
	}
	if err != nil {
		return err
	}
	wakes, err := b.Store.DeleteQueue(ctx, s.Vhost, name, func(queue model.Queue) error {
		switch err := s.needUse(queue.QueueRef); {
		case err != nil:
			return err
		case ifEmpty && queue.Totals.Held() > 0:
			return model.Errorf(model.Conflict, "The queue %q holds messages (%d), so if_empty is not met.", name, queue.Totals.Held())
		case ifUnused && queue.Consumers > 0:
			return model.Errorf(model.Conflict, "The queue %q has consumers (%d), so if_unused is not met.", name, queue.Consumers)
		}
		return nil
	})
	if err == nil {
		b.refs.forget(refKey{s.Vhost, name})
		b.Wake(wakes)
	}
	return err
}

// Purge discards a queue's messages in the given states, or the ready and delayed ones for nil.
func (b *Broker) Purge(ctx context.Context, s Scope, name string, states []model.State) (int64, error) {
	if states == nil {
		states = []model.State{model.Ready, model.Delayed}
	}
	for _, state := range states {
		if state != model.Ready && state != model.Delayed && state != model.Dead {
			return 0, model.Invalid("states", "states holds %q, and may hold only ready, delayed and dead.", state)
		}
	}
	ref, err := b.readable(s, name)
	if err != nil {
		return 0, err
	}
	return b.Store.Purge(ctx, ref.ID, slices.Compact(slices.Sorted(slices.Values(states))))
}
