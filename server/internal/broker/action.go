package broker

import (
	"cmp"
	"context"
	"encoding/base64"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/engine"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/rules"
)

// ActionRequest is what all actions on stored messages take. Nil means not stated.
type ActionRequest struct {
	Filter      Filter
	MaxMessages *int
	DryRun      bool
	Cursor      *string
}

// Acted is what one request of an action did.
type Acted struct {
	Done, Skipped int64
	// NextCursor is empty once the action is over.
	NextCursor string
}

// verb is one kind of action.
type verb struct {
	name string
	// It acts on messages in the states that it takes. The usual ones are for a filter that names none.
	takes, usual []model.State
	// destination is a queue that the user must be allowed to publish to, or "".
	destination string
	act         func(*acting, []model.Peeked) (rules.Outcome, error)
}

// acting is one request of an action.
type acting struct {
	*Broker
	ctx     context.Context
	vhost   model.VhostRef
	audited *engine.Audited
	dryRun  bool
	progress
	// stayed are the chains in which a message has stayed. foreseen are the queues that a dry run would have filled, or nil if gone.
	stayed   map[string]bool
	foreseen map[string]*model.Queue
}

// progress is what a cursor holds. A user could forge one, and gain nothing that the same request would not do.
type progress struct {
	// Request tells actions apart.
	Request uint32
	Walk    rules.Walk
	// Left is what remains of max_messages.
	Left int
	// HoldsKeys says that some chains were broken, and that it is no longer known which.
	HoldsKeys bool
}

var errOtherCursor = model.Invalid("cursor", "cursor is not a next_cursor of this action. Send it to the same queue, with the same filter, destination and dry_run.")

func (p progress) cursor() string {
	p.Walk = p.Walk.Brief()
	return base64.RawURLEncoding.EncodeToString(encode(p))
}

func (p *progress) resume(cursor string) error {
	request := p.Request
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || json.Unmarshal(text, p) != nil || p.Request != request || p.Walk.After < 0 {
		return errOtherCursor
	}
	return nil
}

// states are those that a verb is to look at. Unacked ones may always be named, and are only counted.
func (v verb) states(f *Filter) ([]model.State, error) {
	switch {
	case f.States == nil && f.NeedsDone() && slices.Contains(v.takes, model.Done):
		return []model.State{model.Done}, nil
	case f.States == nil:
		return v.usual, nil
	}
	states := slices.DeleteFunc(slices.Clone(f.States), func(s model.State) bool { return s != model.Unacked && !slices.Contains(v.takes, s) })
	if len(states) == 0 && len(f.States) > 0 {
		return nil, model.Invalid("states", "This %s takes only %s messages, and states names none of those.", v.name, oneOf(v.takes))
	}
	return states, nil
}

// act runs an action until it is over, or has had its time.
func (b *Broker) act(ctx context.Context, s auth.Scope, queue string, request ActionRequest, v verb) (acted Acted, err error) {
	deadline := time.Now().Add(b.limits.ActionTime)
	states, err := v.states(&request.Filter)
	if err := cmp.Or(model.Within("filter", cmp.Or(request.Filter.check(), err)), model.CheckRange("max_messages", request.MaxMessages, 1, math.MaxInt64)); err != nil {
		return acted, err
	}
	ref, err := b.Topology.Readable(s, queue)
	if err == nil && v.destination != "" {
		err = b.needDestination(s, v.destination)
	}
	if err != nil {
		return acted, err
	}

	a := &acting{Broker: b, ctx: ctx, vhost: s.Ref(ref.VhostID), dryRun: request.DryRun, stayed: map[string]bool{}, foreseen: map[string]*model.Queue{}}
	a.audited = b.Engine.Audited(ctx, a.vhost, "messages."+v.name, queue)
	a.Request, a.Left = crc32.ChecksumIEEE(encode([]any{ref.ID, v.name, v.destination, request.DryRun, request.Filter})), math.MaxInt
	if model.Or(request.Cursor, "") != "" {
		err = a.resume(*request.Cursor)
	} else {
		a.Walk, err = b.Engine.BeginWalk(ctx, ref.ID)
	}
	if err != nil {
		return acted, err
	}
	action := engine.Action{
		Selection: request.Filter.selection(ref.ID, states), Walk: a.Walk, Most: min(a.Left, model.Or(request.MaxMessages, math.MaxInt)),
		Act: func(found []model.Peeked) (rules.Outcome, error) { return v.act(a, found) },
	}
	err = b.Engine.Run(ctx, &action, func() bool { return time.Now().Before(deadline) && !b.draining.Load() })
	if acted.Done, acted.Skipped = int64(action.Done), int64(action.Skipped); action.Done > 0 && !request.DryRun {
		err = model.Interrupted(err)
	}
	if !action.IsOver() {
		a.Walk, a.Left, a.HoldsKeys = action.Walk, action.Most-action.Done, a.HoldsKeys || len(a.stayed) > 0
		acted.NextCursor = a.cursor()
	}
	return acted, err
}

// do runs a command that nothing can refuse, on so many messages.
func (a *acting) do(command rules.Command, messages int) (rules.Outcome, error) {
	if a.dryRun {
		return rules.Outcome{Done: messages}, nil
	}
	return a.audited.Do(command)
}
