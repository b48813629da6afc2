package auth

import (
	"context"
	"sync"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

// useGrain is how exact a token's last use is.
const useGrain = time.Minute

// uses are the tokens that have been shown lately, by digest. A request only looks its token up here, unless it is the first in a while.
type uses struct{ shown sync.Map }

type use struct{ notedAt time.Time }

func (u *uses) add(c credential) {
	if c.tokenDigest == "" {
		return
	}
	if _, known := u.shown.Load(c.tokenDigest); !known {
		u.shown.LoadOrStore(c.tokenDigest, &use{})
	}
}

// NoteTokenUses stores the uses that are new since its last call. It must not run beside itself.
func (s *Service) NoteTokenUses(ctx context.Context) error {
	var (
		fresh  []*use
		tokens []model.Token
	)
	d := s.directory.Load()
	for digest, value := range s.uses.shown.Range {
		if u := value.(*use); u.notedAt.IsZero() {
			fresh, tokens = append(fresh, u), append(tokens, d.tokens[digest.(string)])
		} else if time.Since(u.notedAt) > useGrain-2*time.Second {
			s.uses.shown.Delete(digest)
		}
	}
	if fresh == nil {
		return nil
	}
	if err := s.store.NoteUse(ctx, tokens); err != nil {
		return err
	}
	for _, u := range fresh {
		u.notedAt = time.Now()
	}
	return nil
}
