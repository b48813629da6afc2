package auth

import (
	"context"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/warrenmq/warren/storage/access"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestMain(m *testing.M) { os.Exit(storagetest.Main(m)) }

// serve returns a Service that knows one user, who may read the queues that begin with "jobs".
func serve(t testing.TB) (s *Service, byPassword, byToken Login, db *pg.DB) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := pg.Open(t.Context(), pg.Options{URL: storagetest.URL(t)})
	must(err)
	t.Cleanup(db.Close)
	store := access.New(db)
	_, _, err = store.SetUser(t.Context(), "worker", model.UserChange{PasswordHash: new(quickHash(t, "p"))})
	must(err)
	_, _, err = store.SetPermission(t.Context(), "default", "worker", model.PermissionChange{Read: new(`^jobs(\..*)?$`)})
	must(err)
	id, secret, digest := newToken()
	_, err = store.CreateToken(t.Context(), model.Token{User: "worker", ID: id, Digest: digest})
	must(err)
	return New(store, slog.New(slog.DiscardHandler)), Login{User: "worker", Password: "p"}, Login{Token: secret}, db
}

func readsJobs(p *Principal) bool { return p.Allows("default", Read, "jobs") }

func logIn(t testing.TB, s *Service, login Login) *Principal {
	p, err := s.Authenticate(context.Background(), login)
	if err != nil || !readsJobs(p) {
		t.Fatalf("the worker cannot log in and read: %v", err)
	}
	return p
}

// setAge makes the Service's directory as old as that.
func setAge(s *Service, age time.Duration) {
	d := *s.directory.Load()
	d.askedAt = time.Now().Add(-age)
	s.directory.Store(&d)
}

func TestAKnownLoginNeedsNoDatabaseUntilItsCopyIsOld(t *testing.T) {
	t.Parallel()
	s, byPassword, byToken, db := serve(t)
	logIn(t, s, byPassword)
	db.Close()

	setAge(s, -time.Hour)
	logIn(t, s, byPassword)
	watched, stop := s.Watch(t.Context(), logIn(t, s, byToken), readsJobs)
	defer stop()

	setAge(s, maxAge)
	for _, login := range []Login{byPassword, byToken} {
		if _, err := s.Authenticate(t.Context(), login); model.CodeOf(err) != model.Unavailable {
			t.Errorf("with an old copy: got %v", err)
		}
	}
	if s.reviewWatchers(); watched.Err() != nil {
		t.Error("a stream does not outlast a short outage")
	}
	setAge(s, watchPatience+time.Second)
	if s.reviewWatchers(); model.CodeOf(context.Cause(watched)) != model.Unavailable {
		t.Errorf("after a long outage: got %v", context.Cause(watched))
	}
}

func TestWatchSeesAWithdrawalThatCameFirst(t *testing.T) {
	t.Parallel()
	s, _, byToken, _ := serve(t)
	p := logIn(t, s, byToken)
	_, stop := s.Watch(t.Context(), p, readsJobs)
	if stop(); !s.watchers.empty() {
		t.Error("a finished request is still watched")
	}

	if err := s.store.DeletePermission(t.Context(), "default", "worker"); err != nil {
		t.Fatal(err)
	}
	s.Sync(t.Context())
	watched, stop := s.Watch(t.Context(), p, readsJobs)
	defer stop()
	if cause := context.Cause(watched); model.CodeOf(cause) != model.AccessRefused {
		t.Errorf("got %v", cause)
	}
}

func BenchmarkAuthenticateAndAuthorize(b *testing.B) {
	s, byPassword, byToken, _ := serve(b)
	for name, login := range map[string]Login{"password": byPassword, "token": byToken} {
		logIn(b, s, login)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				logIn(b, s, login)
			}
		})
	}
}

func BenchmarkReview10000Watchers(b *testing.B) {
	s, _, byToken, _ := serve(b)
	for range 10_000 {
		_, stop := s.Watch(b.Context(), logIn(b, s, byToken), readsJobs)
		b.Cleanup(stop)
	}
	for b.Loop() {
		s.reviewWatchers()
	}
}
