package pg

import (
	"context"

	"github.com/warrenmq/warren/storage/model"
)

const actAs = `SELECT warren.act_as($1, $2)`

type actorKey struct{}

// As has the audit log put the changes that are made under a context down to an actor.
func As(ctx context.Context, actor model.Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// ActorOf is the zero value for work that Warren does by itself.
func ActorOf(ctx context.Context) model.Actor {
	actor, _ := ctx.Value(actorKey{}).(model.Actor)
	return actor
}

// ActAs puts the changes of the statements that follow down to an actor.
func (p *Pipeline) ActAs(actor model.Actor) { p.Add(actAs, actor.User, actor.Address) }
