package topology

import (
	"context"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
)

func needAdministrator(s auth.Scope) error {
	if s.User.IsAdmin() {
		return nil
	}
	return model.Errorf(model.AccessRefused, "Only an administrator may create or delete a vhost.")
}

// DeclareVhost creates the scope's vhost unless it exists.
func (t *Service) DeclareVhost(ctx context.Context, s auth.Scope) (vhost model.Vhost, created bool, err error) {
	if err := needAdministrator(s); err != nil {
		return vhost, false, err
	}
	return t.Catalog.DeclareVhost(ctx, s.Vhost)
}

// Vhost shows the scope's vhost.
func (t *Service) Vhost(ctx context.Context, s auth.Scope) (model.Vhost, error) {
	return t.Catalog.Vhost(ctx, s.Vhost)
}

// Vhosts lists the vhosts that a user may enter or watch.
func (t *Service) Vhosts(ctx context.Context, user *auth.Principal, page model.Page) (model.Listing[model.Vhost], error) {
	return model.List(page, func(page model.Page) ([]model.Vhost, error) { return t.Catalog.Vhosts(ctx, page) },
		func(v model.Vhost) string { return v.Name },
		func(v model.Vhost) bool { return user.IsMonitor() || user.Enters(v.Name) })
}

// DeleteVhost deletes the scope's vhost and all that is in it.
func (t *Service) DeleteVhost(ctx context.Context, s auth.Scope) error {
	if err := needAdministrator(s); err != nil {
		return err
	}
	wakes, err := t.Catalog.DeleteVhost(ctx, s.Vhost)
	if err != nil {
		return err
	}
	t.Routes.forget(s.Vhost)
	t.Wake(wakes)
	t.Auth.Sync(ctx)
	return nil
}

// Overview sums what the user may see of the vhost.
func (t *Service) Overview(ctx context.Context, s auth.Scope) (model.Overview, error) {
	channelsOf := s.User.Name()
	if s.User.IsMonitor() {
		channelsOf = ""
	}
	return t.Catalog.Overview(ctx, s.Vhost, channelsOf, s.Sees)
}
