package auth

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"time"

	"github.com/warrenmq/warren/server/text"
	"github.com/warrenmq/warren/storage/model"
)

func (p *Principal) needAdministrator() error {
	if p.IsAdmin() {
		return nil
	}
	return model.Errorf(model.AccessRefused, "Only an administrator may see or change users and permissions.")
}

func (p *Principal) needAdministratorOver(user string) error {
	return cmp.Or(p.needAdministrator(), model.CheckName("name", user))
}

func (p *Principal) needGrantor(vhost, user string) error {
	return cmp.Or(p.needAdministrator(), model.CheckName("vhost", vhost), model.CheckName("user", user))
}

func (p *Principal) needTokenOwner(user string) error {
	return p.needSelfOrAdministrator(user, "manage another user's tokens")
}

func (p *Principal) needSelfOrAdministrator(user, deed string) error {
	if !p.IsAdmin() && p.Name() != user {
		return model.Errorf(model.AccessRefused, "Only an administrator may %s.", deed)
	}
	return model.CheckName("name", user)
}

// NeedMonitor refuses a user who may not read the metrics.
func (p *Principal) NeedMonitor() error {
	if p.IsMonitor() {
		return nil
	}
	return model.Errorf(model.AccessRefused, "Reading the metrics needs the tag monitoring or administrator.")
}

// listUnless lists a page, unless there is a refusal.
func listUnless[T any](refusal error, page model.Page, fetch func(model.Page) ([]T, error), key func(T) string) (model.Listing[T], error) {
	if refusal != nil {
		return model.Listing[T]{}, refusal
	}
	return model.List(page, fetch, key, func(T) bool { return true })
}

// Users lists users by name.
func (s *Service) Users(ctx context.Context, by *Principal, page model.Page) (model.Listing[model.User], error) {
	return listUnless(by.needAdministrator(), page,
		func(page model.Page) ([]model.User, error) { return s.store.Users(ctx, page) }, func(u model.User) string { return u.Name })
}

// User shows a user.
func (s *Service) User(ctx context.Context, by *Principal, name string) (model.User, error) {
	if err := by.needAdministratorOver(name); err != nil {
		return model.User{}, err
	}
	return s.store.User(ctx, name)
}

// Tokens lists a user's tokens by id.
func (s *Service) Tokens(ctx context.Context, by *Principal, user string, page model.Page) (model.Listing[model.Token], error) {
	return listUnless(by.needTokenOwner(user), page,
		func(page model.Page) ([]model.Token, error) { return s.store.Tokens(ctx, user, page) }, func(t model.Token) string { return t.ID })
}

// Permissions lists the rights granted in a vhost, by user.
func (s *Service) Permissions(ctx context.Context, by *Principal, vhost string, page model.Page) (model.Listing[model.Permission], error) {
	return listUnless(cmp.Or(by.needAdministrator(), model.CheckName("vhost", vhost)), page,
		func(page model.Page) ([]model.Permission, error) { return s.store.Permissions(ctx, vhost, page) }, func(p model.Permission) string { return p.User })
}

// UserPermissions lists the rights granted to a user, by vhost.
func (s *Service) UserPermissions(ctx context.Context, by *Principal, user string, page model.Page) (model.Listing[model.Permission], error) {
	return listUnless(by.needSelfOrAdministrator(user, "see another user's rights"), page,
		func(page model.Page) ([]model.Permission, error) { return s.store.UserPermissions(ctx, user, page) }, func(p model.Permission) string { return p.Vhost })
}

// Permission shows a user's rights in a vhost.
func (s *Service) Permission(ctx context.Context, by *Principal, vhost, user string) (model.Permission, error) {
	if err := by.needGrantor(vhost, user); err != nil {
		return model.Permission{}, err
	}
	return s.store.Permission(ctx, vhost, user)
}

// Audit lists the entries of the audit log that are younger than the retention, newest first.
func (s *Service) Audit(ctx context.Context, by *Principal, f model.AuditFilter, retention time.Duration, page model.Page) (model.Listing[model.AuditEntry], error) {
	var listing model.Listing[model.AuditEntry]
	if !by.IsAdmin() {
		return listing, model.Errorf(model.AccessRefused, "Only an administrator may read the audit log.")
	}
	for name, value := range map[string]*string{"user": f.User, "action": f.Action, "vhost": f.Vhost, "name": f.Name} {
		if !text.IsValid([]byte(model.Or(value, ""))) {
			return listing, model.Invalid(name, "%s must be UTF-8 without a NUL.", name)
		}
	}
	below, err := strconv.ParseInt(cmp.Or(page.After, strconv.FormatInt(math.MaxInt64, 10)), 10, 64)
	if err != nil {
		return listing, model.ErrBadCursor
	}
	if listing.Items, below, err = s.store.Audit(ctx, f, retention, below, page.Limit); below != 0 {
		listing.Next = strconv.FormatInt(below, 10)
	}
	return listing, err
}
