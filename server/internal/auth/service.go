package auth

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/warrenmq/warren/storage/access"
	"github.com/warrenmq/warren/storage/model"
)

const (
	// A request never trusts a directory older than maxAge, which is what keeps a withdrawal within two
	// seconds even on a node that is cut off. Polling twice as often spares requests the wait.
	maxAge         = 1500 * time.Millisecond
	pollInterval   = maxAge / 2
	refreshTimeout = 5 * time.Second
)

var errUnconfirmed = model.Errorf(model.Unavailable, "Credentials cannot be checked while the database does not answer. Try again.")

// Service authenticates requests from a copy of the users, tokens and permissions that it keeps in memory.
type Service struct {
	store *access.Store
	log   *slog.Logger

	directory  atomic.Pointer[directory]
	refreshing slots
	inUse      atomic.Bool // whether a request has come since the last poll

	passwords *passwords
	watchers  watchers
	uses      uses

	failedLogins, failedRefreshes everySecond
}

// New returns a Service. Watch works only while Run runs.
func New(store *access.Store, log *slog.Logger) *Service {
	s := &Service{store: store, log: log, refreshing: make(slots, 1), passwords: newPasswords()}
	s.directory.Store(&directory{})
	s.watchers.all = map[*watcher]struct{}{}
	return s
}

// Run keeps the Service current until ctx ends. It asks the database nothing while nobody is logged in.
func (s *Service) Run(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if !s.inUse.Swap(false) && s.watchers.empty() {
			continue
		}
		_, _ = s.refresh(ctx) // a failure is logged, and shows in the directory's age
		s.reviewWatchers()    // for tokens that have expired
	}
}

// Sync makes a change that has just been committed act on this node. If it fails, the change acts as
// it does on the other nodes.
func (s *Service) Sync(ctx context.Context) {
	if s.directory.Load().version != "" {
		_, _ = s.refresh(context.WithoutCancel(ctx))
	}
}

// Named returns a user as they are now, for work that is done in their name while they are away. It is nil if there is none.
func (s *Service) Named(ctx context.Context, name string) (*Principal, error) {
	d, err := s.recent(ctx)
	if err == nil && d.accounts[name] == nil {
		d, err = s.refresh(ctx)
	}
	if err != nil || d.accounts[name] == nil {
		return nil, err
	}
	return &Principal{account: d.accounts[name]}, nil
}

// recent returns a directory no older than maxAge.
func (s *Service) recent(ctx context.Context) (*directory, error) {
	if !s.inUse.Load() { // so that cores do not fight over it
		s.inUse.Store(true)
	}
	if d := s.directory.Load(); d.age() < maxAge {
		return d, nil
	}
	return s.refresh(ctx)
}

// refresh returns a directory that holds every change committed before the call. Callers that arrive
// during one question to the database share the next.
func (s *Service) refresh(ctx context.Context) (*directory, error) {
	calledAt := time.Now()
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	if s.refreshing.take(ctx) != nil {
		return nil, errUnconfirmed
	}
	defer s.refreshing.release()
	known := s.directory.Load()
	if known.askedAt.After(calledAt) {
		return known, nil
	}

	askedAt := time.Now()
	current, err := s.store.AccessSince(ctx, known.version)
	if err != nil {
		if !errors.Is(err, context.Canceled) && s.failedRefreshes.due() {
			s.log.Warn("cannot read users and permissions", "error", err)
		}
		return nil, errUnconfirmed
	}
	next := *known
	if current.Version != known.version {
		next = newDirectory(current)
	}
	next.askedAt, next.databaseTime = askedAt, current.Now
	s.directory.Store(&next)
	if next.version != known.version {
		s.reviewWatchers()
	}
	return &next, nil
}

// slots is a semaphore that serves its waiters in order.
type slots chan struct{}

func (s slots) take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s slots) release() { <-s }

// everySecond keeps a flood of failures from becoming a flood of log lines.
type everySecond struct{ last atomic.Int64 }

func (e *everySecond) due() bool {
	now := time.Now().Unix()
	return e.last.Swap(now) != now
}
