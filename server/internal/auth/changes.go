package auth

import (
	"cmp"
	"context"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

// The changes in this file have acted on this node by the time they return.

// SetUser creates a user, or changes what is not nil. Users who are no administrators may change only their own password.
func (s *Service) SetUser(ctx context.Context, by *Principal, name string, password *string, tags *[]string) (user model.User, created bool, err error) {
	if !by.IsAdmin() && by.Name() == name {
		if tags != nil || password == nil {
			return user, false, model.Errorf(model.AccessRefused, "Users may change their own password, and nothing else. Only an administrator may change tags.")
		}
		user, err = s.changeOwnPassword(ctx, by, *password)
		return user, false, err
	}
	if err := by.needAdministratorOver(name); err != nil {
		return user, false, err
	}
	var change model.UserChange
	if tags != nil {
		clean, err := model.CleanTags(*tags)
		if err != nil {
			return user, false, err
		}
		change.Tags = &clean
	}
	if password != nil {
		if err := model.CheckPassword(name, *password); err != nil {
			return user, false, err
		}
		current, err := s.store.User(ctx, name)
		if err != nil && model.CodeOf(err) != model.NotFound {
			return user, false, err
		}
		stored, err := s.storedPassword(ctx, current.PasswordHash, *password)
		if err != nil {
			return user, false, err
		}
		change.PasswordHash = &stored
	}
	defer s.Sync(ctx)
	return s.store.SetUser(ctx, name, change)
}

// changeOwnPassword is for a user who has shown their old password, so that a stolen token cannot take over the account.
func (s *Service) changeOwnPassword(ctx context.Context, p *Principal, password string) (model.User, error) {
	switch {
	case p.UsesToken():
		return model.User{}, model.Errorf(model.AccessRefused, "A token cannot change its user's password. Log in with the old password, or ask an administrator.")
	case password == "":
		return model.User{}, model.Invalid("password", "The new password is empty. Only an administrator may remove a password.")
	}
	if err := model.CheckPassword(p.Name(), password); err != nil {
		return model.User{}, err
	}
	user, err := s.store.User(ctx, p.Name())
	if err != nil {
		return user, err
	}
	if passwordID(user.PasswordHash) != p.credential.passwordID {
		return user, errCredentialWithdrawn
	}
	stored, err := s.storedPassword(ctx, user.PasswordHash, password)
	if err != nil {
		return user, err
	}
	defer s.Sync(ctx)
	replaced, err := s.store.ReplacePassword(ctx, user.Name, user.PasswordHash, stored)
	if err == nil && !replaced {
		err = errCredentialWithdrawn
	}
	return user, err
}

// storedPassword keeps the current form if the password is the same, so that running a provisioning
// script again ends nobody's streams.
func (s *Service) storedPassword(ctx context.Context, current, password string) (string, error) {
	if err := s.passwords.hashing.take(ctx); err != nil {
		return "", err
	}
	defer s.passwords.hashing.release()
	if CheckPassword(current, password) {
		return current, nil
	}
	return HashPassword(password)
}

// DeleteUser deletes a user with their tokens and rights.
func (s *Service) DeleteUser(ctx context.Context, by *Principal, name string) error {
	if err := by.needAdministratorOver(name); err != nil {
		return err
	}
	defer s.Sync(ctx)
	return s.store.DeleteUser(ctx, name)
}

// CreateToken returns a new token and its secret, which is kept nowhere.
func (s *Service) CreateToken(ctx context.Context, by *Principal, user, description string, expiresAt *time.Time) (token model.Token, secret string, err error) {
	if err := by.needTokenOwner(user); err != nil {
		return token, "", err
	}
	if by.UsesToken() && !by.IsAdmin() { // or a stolen token could outlive its revocation
		return token, "", model.Errorf(model.AccessRefused, "A token cannot make another. Log in with the password, or ask an administrator.")
	}
	if err := model.CheckKey("description", description); err != nil {
		return token, "", err
	}
	if expiresAt != nil && expiresAt.UTC().Year() > 9999 { // RFC 3339 could not show it
		return token, "", model.Invalid("expires_at", "expires_at is too late. Leave it out for a token that never expires.")
	}
	token = model.Token{User: user, Description: description, ExpiresAt: expiresAt}
	token.ID, secret, token.Digest = newToken()
	token, err = s.store.CreateToken(ctx, token)
	return token, secret, err
}

// DeleteToken revokes one of a user's tokens.
func (s *Service) DeleteToken(ctx context.Context, by *Principal, user, id string) error {
	if err := cmp.Or(by.needTokenOwner(user), model.CheckKey("id", id)); err != nil {
		return err
	}
	defer s.Sync(ctx)
	return s.store.DeleteToken(ctx, user, id)
}

// SetPermission grants a user rights in a vhost, or changes the stated ones.
func (s *Service) SetPermission(ctx context.Context, by *Principal, vhost, user string, change model.PermissionChange) (_ model.Permission, created bool, err error) {
	held, err := s.Permission(ctx, by, vhost, user)
	if err != nil && model.CodeOf(err) != model.NotFound {
		return model.Permission{}, false, err
	}
	// A pattern that is stored already passes, so that a form or a script can send back what it read.
	check := func(right Right, stated *string, stored string) error {
		if stated == nil || *stated == stored {
			return nil
		}
		if err := checkNewPattern(*stated); err != nil {
			return model.Invalid(right.String(), "In %s, %s.", right, err)
		}
		return nil
	}
	err = cmp.Or(check(Configure, change.Configure, held.Configure), check(Write, change.Write, held.Write),
		check(Read, change.Read, held.Read), check(Send, change.Send, held.Send))
	if err != nil {
		return model.Permission{}, false, err
	}
	defer s.Sync(ctx)
	return s.store.SetPermission(ctx, vhost, user, change)
}

// DeletePermission ends a user's access to a vhost.
func (s *Service) DeletePermission(ctx context.Context, by *Principal, vhost, user string) error {
	if err := by.needGrantor(vhost, user); err != nil {
		return err
	}
	defer s.Sync(ctx)
	return s.store.DeletePermission(ctx, vhost, user)
}
