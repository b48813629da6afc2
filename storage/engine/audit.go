package engine

import (
	"context"
	"slices"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/rules"
)

// Audited runs the commands of one request on stored messages. The first step in which one of them changes something also
// writes the request's entry in the audit log. It is not safe for concurrent use.
type Audited struct {
	engine *Engine
	vhost  model.VhostRef
	// entry is nil once it has been written.
	entry *model.AuditEntry
}

// Audited puts an action on a queue down to the context's actor.
func (e *Engine) Audited(ctx context.Context, vhost model.VhostRef, action, queue string) *Audited {
	return &Audited{e, vhost, &model.AuditEntry{Actor: pg.ActorOf(ctx), Action: action, Vhost: vhost.Name, Name: queue}}
}

// Do is like Engine.Do.
func (a *Audited) Do(command rules.Command) (rules.Outcome, error) {
	outcome, err := a.engine.do(a.vhost, command, a.entry)
	if changed(outcome) {
		a.entry = nil
	}
	return outcome, err
}

func changed(outcome rules.Outcome) bool {
	return outcome.Done > 0 || slices.ContainsFunc(outcome.Arrivals, func(a rules.Arrival) bool { return a.Err == nil })
}

func writeEntry(p *pg.Pipeline, entry *model.AuditEntry) {
	p.ActAs(entry.Actor)
	p.Add(`SELECT warren.record($1, $2, $3)`, entry.Action, entry.Vhost, entry.Name)
}
