package pg

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// primary follows the database from one server to the next. A primary that falls silent closes no connection,
// so each would hang until its own timeout. Instead all are cut as soon as the reserved one finds a successor.
type primary struct {
	mu      sync.Mutex
	address string
	epoch   int64
	// Each try of a silent host takes a whole connectTimeout. So only the reserved connection dials the replaced
	// one, and that dials the suspect only when no other host will do.
	replaced, suspect string
	sockets           map[*socket]struct{}
}

type socket struct {
	net.Conn
	primary *primary
	// epoch is 0 until the server has told it.
	epoch atomic.Int64
	cut   atomic.Bool
}

func socketOf(conn *pgx.Conn) *socket {
	transport := conn.PgConn().Conn()
	if secure, ok := transport.(*tls.Conn); ok {
		transport = secure.NetConn()
	}
	return transport.(*socket)
}

var errReplaced = errors.New("no longer the primary")

func replacedError(address string) error { return fmt.Errorf("%s is %w", address, errReplaced) }

func (s *socket) Read(into []byte) (int, error) {
	n, err := s.Conn.Read(into)
	if err != nil && s.cut.Load() {
		err = replacedError(s.RemoteAddr().String())
	}
	return n, err
}

func (s *socket) Close() error {
	s.primary.mu.Lock()
	delete(s.primary.sockets, s)
	s.primary.mu.Unlock()
	return s.Conn.Close()
}

// track makes the sockets of a configuration's connections known, and keeps them from the address in one of p's fields.
func (p *primary) track(config *pgconn.Config, barred *string) {
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		p.mu.Lock()
		refused := address == *barred
		p.mu.Unlock()
		if refused {
			return nil, replacedError(address)
		}
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		tracked := &socket{Conn: conn, primary: p}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.sockets[tracked] = struct{}{}
		return tracked, nil
	}
}

// found notes where a new reserved connection leads. Another address in the same epoch is another way to the same server,
// and the same address in another epoch may have moved to a successor.
func (p *primary) found(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	epoch, err := greet(ctx, conn)
	if err != nil {
		return err
	}
	address := conn.PgConn().Conn().RemoteAddr().String()
	p.mu.Lock()
	defer p.mu.Unlock()
	if address != p.address && epoch != p.epoch {
		p.replaced = p.address
	} else if address == p.replaced {
		p.replaced = ""
	}
	for s := range p.sockets {
		if met := s.epoch.Load(); met != epoch && (met != 0 || s.RemoteAddr().String() == p.replaced) {
			s.cut.Store(true)
			_ = s.Conn.Close() // its user hears of it, and closes it again
		}
	}
	p.address, p.epoch, p.suspect = address, epoch, p.replaced
	return nil
}

// reconsider lets the pool dial the replaced address again if no other served: a name may lead there alone.
func (p *primary) reconsider(failure error) {
	if errors.Is(failure, errReplaced) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.replaced = ""
	}
}

func (p *primary) fellSilent() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.suspect = p.address
}

// clearSuspect opens the search to every host, and tells whether one had been passed over.
func (p *primary) clearSuspect() (passedOver bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	passedOver, p.suspect = p.suspect != "", ""
	return passedOver
}

// onReserved runs work on the reserved connection. One that does not answer in time is given up for a new one.
func (db *DB) onReserved(ctx context.Context, timeout time.Duration, work func(context.Context, *pgx.Conn) error) error {
	waiting, stop := context.WithTimeout(ctx, acquireTimeout)
	defer stop()
	reserved, err := db.reserved.Acquire(waiting)
	if err != nil && db.primary.clearSuspect() {
		reserved, err = db.reserved.Acquire(waiting)
	}
	if err != nil {
		return err
	}
	// A caller that goes away says nothing about the server.
	working, stop := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer stop()
	if err = work(working, reserved.Conn()); reserved.Conn().IsClosed() {
		if working.Err() != nil {
			db.primary.fellSilent()
		}
		reserved.Hijack() // the pool would keep its only place for 15 s, while pgx tries to cancel the statement
	} else {
		reserved.Release()
	}
	return err
}
