package server

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/access"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

// ensureAdministrator gives the user admin a password while no administrator has one. Of nodes that start
// together, one does. It returns the password only if it made one up.
func (n *Node) ensureAdministrator(ctx context.Context) (madeUp string, err error) {
	if err := n.removeGuestPassword(ctx); err != nil {
		return "", err
	}
	if lockedOut, err := n.users.IsLockedOut(ctx); err != nil || !lockedOut {
		return "", err
	}
	password := n.config.AdminPassword
	if password == "" && n.config.MakeUpAdminPassword {
		password = rand.Text()
		madeUp = password
	}
	if password == "" {
		n.config.Logger.Warn("no administrator has a password: start a node with WARREN_ADMIN_PASSWORD set, or run warren reset-password admin")
		return "", nil
	}
	if err := model.CheckPassword(model.FirstAdministrator, password); err != nil {
		return "", err
	}
	hash, err := auth.HashPassword(password)
	if err != nil {
		return "", err
	}
	if unlocked, err := n.users.Unlock(ctx, hash); err != nil || !unlocked {
		return "", err
	}
	return madeUp, nil
}

// removeGuestPassword deals with a guest:guest that schema version 6 stored. No migration can, since SQL has no bcrypt.
func (n *Node) removeGuestPassword(ctx context.Context) error {
	guest, err := n.users.User(ctx, model.Guest)
	if model.CodeOf(err) == model.NotFound {
		return nil
	}
	if err != nil || !auth.CheckPassword(guest.PasswordHash, model.Guest) {
		return err
	}
	removed, err := n.users.ReplacePassword(ctx, model.Guest, guest.PasswordHash, "")
	if removed {
		n.config.Logger.Warn("the user guest had RabbitMQ's well-known password, and now has none")
	}
	return err
}

// ResetPassword sets a user's password in the database, for when no administrator can log in. The user must exist,
// unless it is admin and no administrator has a password. Running nodes obey it within two seconds.
func ResetPassword(ctx context.Context, databaseURL, user, password string) error {
	if password == "" {
		return errors.New("the new password is empty")
	}
	if err := errors.Join(model.CheckName("the user's name", user), model.CheckPassword(user, password)); err != nil {
		return err
	}
	hash, err := auth.HashPassword(password)
	if err != nil {
		return err
	}
	db, err := pg.Open(ctx, pg.Options{URL: databaseURL, Connections: 1})
	if err != nil {
		return err
	}
	defer db.Close()
	store := access.New(db)
	ctx = pg.As(ctx, model.Actor{User: "warren reset-password", Address: "database"})
	if user == model.FirstAdministrator {
		if unlocked, err := store.Unlock(ctx, hash); err != nil || unlocked {
			return err
		}
	}
	if _, err := store.User(ctx, user); err != nil {
		return err
	}
	_, _, err = store.SetUser(ctx, user, model.UserChange{PasswordHash: &hash})
	return err
}
