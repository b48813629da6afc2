package access

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

const selectTokens = `
	SELECT u.name, t.id, t.digest, t.description, t.created_at, t.expires_at, t.last_used_at
	FROM warren.tokens t JOIN warren.users u ON u.id = t.user_id `

// Tokens lists a user's tokens by id.
func (s *Store) Tokens(ctx context.Context, user string, page model.Page) (tokens []model.Token, err error) {
	err = s.db.Read(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		if _, err := findUser(ctx, tx, user); err != nil {
			return err
		}
		tokens, err = selectAll[model.Token](ctx, tx, selectTokens+`WHERE u.name = $4 AND `+pg.OnPage("t.id")+`ORDER BY t.id LIMIT $3`,
			page.After, page.Prefix, page.Limit, user)
		return err
	})
	return tokens, err
}

// CreateToken stores a token, and forgets those of its user that have expired.
func (s *Store) CreateToken(ctx context.Context, token model.Token) (model.Token, error) {
	err := s.db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		if err := Lock(ctx, tx); err != nil {
			return err
		}
		if _, err := findUser(ctx, tx, token.User); err != nil {
			return err
		}
		var others int
		p := pg.NewPipeline(ctx, tx.Conn())
		p.ActAs(model.Actor{}) // nobody revokes these
		p.Add(`DELETE FROM warren.tokens WHERE user_id = `+userID("$1")+` AND expires_at <= now()`, token.User)
		p.ActAs(pg.ActorOf(ctx))
		p.Add(`
			INSERT INTO warren.tokens AS t (user_id, id, digest, description, expires_at) VALUES (`+userID("$1")+`, $2, $3, $4, $5)
			RETURNING created_at, expires_at, (SELECT count(*) FROM warren.tokens WHERE user_id = t.user_id)`,
			token.User, token.ID, token.Digest, token.Description, token.ExpiresAt,
		).Into(&token.CreatedAt, &token.ExpiresAt, &others)
		switch err := p.Send(); {
		case err != nil:
			return err
		case token.ExpiresAt != nil && !token.ExpiresAt.After(token.CreatedAt):
			return model.Invalid("expires_at", "expires_at must be in the future.")
		case others >= model.MaxTokens:
			return model.Errorf(model.Conflict, "The user has %d tokens, which is the limit. Revoke one first.", others)
		}
		return nil
	})
	return token, err
}

// DeleteToken revokes a user's token, if it exists.
func (s *Store) DeleteToken(ctx context.Context, user, id string) error {
	return s.db.Transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		// Even a DELETE of nothing makes every node reload, and any user may ask for this one.
		token := `FROM warren.tokens WHERE user_id = ` + userID("$1") + ` AND id = $2`
		found, err := tx.Exec(ctx, `SELECT `+token, user, id)
		if err == nil && found.RowsAffected() > 0 {
			_, err = tx.Exec(ctx, `DELETE `+token, user, id)
		}
		return err
	})
}

// NoteUse records that tokens have just been used. It waits for nobody: a row that is locked is being noted or revoked.
func (s *Store) NoteUse(ctx context.Context, tokens []model.Token) error {
	users, ids := make([]string, len(tokens)), make([]string, len(tokens))
	for i, token := range tokens {
		users[i], ids[i] = token.User, token.ID
	}
	return s.db.Look(ctx, func(p *pg.Pipeline) error {
		p.SkipFlush()
		p.Add(`
			UPDATE warren.tokens SET last_used_at = now() WHERE ctid = ANY (ARRAY(
				SELECT t.ctid FROM unnest($1::text[], $2::text[]) AS used (user_name, token_id),
				LATERAL (SELECT ctid FROM warren.tokens WHERE user_id = `+userID("user_name")+` AND id = token_id FOR NO KEY UPDATE SKIP LOCKED) t))`,
			users, ids)
		return nil
	})
}
