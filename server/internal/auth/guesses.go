package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"runtime"
	"sync"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

const (
	// guessInterval is how long a wrong guess holds up its user's line.
	guessInterval = 10 * time.Millisecond
	// distrust is how long a wrong guess keeps its address from skipping the line.
	distrust = time.Minute
	// guessingPause is the gap after which wrong guesses count as over.
	guessingPause = time.Second
	// One address can fill only a part of a line, so that it cannot shut out the others.
	maxInLine, maxFromAddress = 1024, 256
	maxRecords                = 50_000
)

var errTooManyLogins = model.Errorf(model.TooManyRequests, "Too many logins as this user are waiting to be checked. Try again, or use a token.")

// passwords checks passwords so that the right one is hashed once and then costs next to nothing, while guesses are
// slow. Logins as one user wait in one line, wherever they come from, and each wrong one holds up those behind it.
// Nothing is ever locked: an address that has shown the right password, and no wrong one lately, skips the line.
type passwords struct {
	key     string // makes a fingerprint useless outside this process
	hashing slots

	mu      sync.RWMutex
	records map[origin]record
	lines   map[string]*line // by user
}

// origin is a user at an address. With no address, it is the user at any.
type origin struct{ user, address string }

// proof stands for a password that was tried against one passwordID.
type proof struct {
	passwordID  string
	fingerprint [sha256.Size]byte
}

// record is what an origin has shown for one passwordID.
type record struct {
	passwordID string
	right      proof // the zero proof until it has been shown
	wrongAt    time.Time
}

// line is the logins as one user that wait to be checked.
type line struct {
	length      int            // guarded by passwords.mu
	fromAddress map[string]int // likewise
	turn        slots
	lastRefused proof // guarded by turn
}

func newPasswords() *passwords {
	return &passwords{
		key:     rand.Text(),
		hashing: make(slots, max(1, runtime.GOMAXPROCS(0)/2)),
		records: map[origin]record{},
		lines:   map[string]*line{},
	}
}

// skipsLine reports whether a login can be accepted from memory. A wrong password ends that privilege at
// once, before its turn comes, or every guess sent beside it would be answered from memory too.
func (p *passwords) skipsLine(a *account, login Login) bool {
	from, shown := origin{login.User, login.Address}, p.proofOf(a, login)
	known := p.recordOf(from)
	switch {
	case known.right.passwordID != shown.passwordID:
		return false
	case known.right != shown: // nobody outside can compute a fingerprint, so this need not take constant time
		p.note(from, shown, false)
		return false
	}
	return known.wrongAt.IsZero() || time.Since(known.wrongAt) >= distrust
}

// isBeingGuessed reports whether a wrong password has just been shown for a user.
func (p *passwords) isBeingGuessed(user string) bool {
	return time.Since(p.recordOf(origin{user: user}).wrongAt) < guessingPause
}

// check waits for the login's turn, and reports whether the password is the account's.
func (p *passwords) check(ctx context.Context, a *account, login Login) (bool, error) {
	from, shown := origin{login.User, login.Address}, p.proofOf(a, login)
	l, joined := p.join(from)
	if !joined {
		return false, errTooManyLogins
	}
	defer p.leave(from, l)
	if err := l.turn.take(ctx); err != nil {
		return false, err
	}
	defer l.turn.release()

	nextGuessAt, right := time.Now().Add(guessInterval), false
	if shown != l.lastRefused { // workers left with an old password must not cost a hash each
		var err error
		if right, err = p.compare(ctx, a, login.Password, shown); err != nil {
			return false, err
		}
	}
	if a.Name != "" { // names that nobody has must not push out what is known of users
		p.note(from, shown, right)
	}
	if !right {
		l.lastRefused = shown
		time.Sleep(time.Until(nextGuessAt)) // whatever ctx says, or hanging up would buy a faster guess
	}
	return right, nil
}

// compare hashes only while the node has not seen the account's password.
func (p *passwords) compare(ctx context.Context, a *account, password string, shown proof) (bool, error) {
	if known := p.recordOf(origin{user: a.Name}).right; known.passwordID == shown.passwordID || a.PasswordHash == "" {
		return known == shown, nil
	}
	if err := p.hashing.take(ctx); err != nil {
		return false, err
	}
	defer p.hashing.release()
	return CheckPassword(a.PasswordHash, password), nil
}

func (p *passwords) proofOf(a *account, login Login) proof {
	return proof{a.passwordID, sha256.Sum256([]byte(p.key + login.Password))}
}

func (p *passwords) recordOf(from origin) record {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.records[from]
}

// note records a verdict for an origin, and for its user at any address.
func (p *passwords) note(from origin, shown proof, right bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for arbitrary := range p.records {
		if len(p.records) < maxRecords {
			break
		}
		delete(p.records, arbitrary)
	}
	for _, each := range []origin{from, {user: from.user}} {
		known := p.records[each]
		if known.passwordID != shown.passwordID {
			known = record{passwordID: shown.passwordID}
		}
		if right {
			known.right = shown
		} else {
			known.wrongAt = time.Now()
		}
		p.records[each] = known
	}
}

func (p *passwords) join(from origin) (*line, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.lines[from.user]
	if l == nil {
		l = &line{turn: make(slots, 1), fromAddress: map[string]int{}}
		p.lines[from.user] = l
	}
	if l.length == maxInLine || l.fromAddress[from.address] == maxFromAddress {
		return nil, false
	}
	l.length++
	l.fromAddress[from.address]++
	return l, true
}

func (p *passwords) leave(from origin, l *line) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.fromAddress[from.address]--; l.fromAddress[from.address] == 0 {
		delete(l.fromAddress, from.address)
	}
	if l.length--; l.length == 0 {
		delete(p.lines, from.user)
	}
}
