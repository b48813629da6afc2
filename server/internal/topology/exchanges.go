package topology

import (
	"cmp"
	"context"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
)

// ExchangeSettings are what a declare states. Nil means not stated.
type ExchangeSettings struct {
	Type                          *string
	Durable, AutoDelete, Internal *bool
	Alternate                     *string
}

func reservedName(kind, name string) error {
	return model.Errorf(model.AccessRefused, "The %s %q cannot be created: names that begin with %q are the broker's.", kind, name, model.ReservedPrefix)
}

func unequal(kind, name, field, stated, current string) error {
	conflict := model.Errorf(model.Conflict, "The %s %q exists with %s %s, not %s. Declare it as it is, or delete it first.", kind, name, field, current, stated)
	conflict.Field = field
	return conflict
}

// DeclareExchange creates an exchange unless it exists with the stated settings.
func (t *Service) DeclareExchange(ctx context.Context, s auth.Scope, name string, stated ExchangeSettings) (exchange model.Exchange, created bool, err error) {
	wanted := model.Exchange{
		Name: name, Type: model.Or(stated.Type, "direct"), Durable: model.Or(stated.Durable, true),
		AutoDelete: model.Or(stated.AutoDelete, false), Internal: model.Or(stated.Internal, false), Alternate: model.Or(stated.Alternate, ""),
	}
	if err := cmp.Or(s.Need(auth.Configure, "exchange", name), wanted.Check()); err != nil {
		return exchange, false, err
	}
	if stated.Alternate != nil && wanted.Alternate == "" {
		return exchange, false, model.CheckName("alternate_exchange", "")
	}
	exchange, err = t.Catalog.Exchange(ctx, s.Vhost, name)
	if model.CodeOf(err) == model.NotFound {
		exchange, created, err = t.createExchange(ctx, s, wanted)
	}
	if err != nil || created {
		return exchange, created, err
	}
	return exchange, false, cmp.Or(
		sameSetting(name, "type", stated.Type, exchange.Type),
		sameSetting(name, "durable", stated.Durable, exchange.Durable),
		sameSetting(name, "auto_delete", stated.AutoDelete, exchange.AutoDelete),
		sameSetting(name, "internal", stated.Internal, exchange.Internal),
		sameSetting(name, "alternate_exchange", stated.Alternate, exchange.Alternate),
	)
}

func sameSetting[T comparable](exchange, field string, stated *T, current T) error {
	if stated == nil || *stated == current {
		return nil
	}
	return unequal("exchange", exchange, field, string(encode(*stated)), string(encode(current)))
}

func (t *Service) createExchange(ctx context.Context, s auth.Scope, wanted model.Exchange) (model.Exchange, bool, error) {
	if model.IsReserved(wanted.Name) {
		return wanted, false, reservedName("exchange", wanted.Name)
	}
	if wanted.Alternate != "" {
		if err := cmp.Or(s.Need(auth.Read, "exchange", wanted.Name), s.Need(auth.Write, "exchange", wanted.Alternate)); err != nil {
			return wanted, false, err
		}
	}
	return t.Catalog.CreateExchange(ctx, s.Vhost, wanted)
}

// Exchange shows an exchange.
func (t *Service) Exchange(ctx context.Context, s auth.Scope, name string) (model.Exchange, error) {
	if err := s.NeedSight("exchange", name); err != nil {
		return model.Exchange{}, err
	}
	return t.Catalog.Exchange(ctx, s.Vhost, name)
}

// Exchanges lists the exchanges that the user has some right to.
func (t *Service) Exchanges(ctx context.Context, s auth.Scope, page model.Page) (model.Listing[model.Exchange], error) {
	return model.List(page, func(page model.Page) ([]model.Exchange, error) { return t.Catalog.Exchanges(ctx, s.Vhost, page) },
		func(e model.Exchange) string { return e.Name }, func(e model.Exchange) bool { return s.Sees(e.Name) })
}

// DeleteExchange deletes an exchange and its bindings.
func (t *Service) DeleteExchange(ctx context.Context, s auth.Scope, name string, ifUnused bool) error {
	if err := s.Need(auth.Configure, "exchange", name); err != nil {
		return err
	}
	if model.IsReserved(name) {
		return model.Errorf(model.AccessRefused, "The exchange %q cannot be deleted: names that begin with %q are the broker's.", name, model.ReservedPrefix)
	}
	return t.Catalog.DeleteExchange(ctx, s.Vhost, name, ifUnused)
}
