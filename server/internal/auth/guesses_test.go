package auth

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

// These tests run on synctest's clock, so their durations are exact and take no time.

const alicePassword = "s3cret-ä"

// alice has an imported hash, which is quick to check.
var alice = newAccount(model.User{Name: "alice", PasswordHash: RabbitSHA256 + ":ZqbuqcyQ1gy3MthNezC5iJrV40bvOjyfe4F1R92dUWd6s+KK"})

func tryAlice(ctx context.Context, p *passwords, address, password string) (bool, error) {
	login := Login{User: "alice", Password: password, Address: address}
	if p.skipsLine(alice, login) {
		return true, nil
	}
	return p.check(ctx, alice, login)
}

// guess lines up n wrong passwords from an address.
func guess(t *testing.T, p *passwords, address string, n int, password func(i int) string) {
	for i := range n {
		go func() {
			if right, _ := tryAlice(t.Context(), p, address, password(i)); right {
				t.Error("a guess was taken for the password")
			}
		}()
		synctest.Wait()
	}
	t.Cleanup(func() { time.Sleep(guessInterval) })
}

func different(i int) string { return fmt.Sprint("guess", i) }

func wantLoginAfter(t *testing.T, p *passwords, address string, want time.Duration) {
	t.Helper()
	began := time.Now()
	if right, err := tryAlice(t.Context(), p, address, alicePassword); !right || time.Since(began) != want {
		t.Errorf("the right password from %s: got %v (%v) after %v, want true after %v", address, right, err, time.Since(began), want)
	}
}

func TestGuessesFromAnyAddressShareOneLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPasswords()
		wantLoginAfter(t, p, "worker", 0)
		for i := range 50 {
			guess(t, p, fmt.Sprint("guesser", i), 2, different)
		}
		wantLoginAfter(t, p, "worker", 0)
		wantLoginAfter(t, p, "newcomer", time.Second)
	})
}

func TestAWrongGuessPutsAKnownAddressInLineForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPasswords()
		wantLoginAfter(t, p, "proxy", 0)
		guess(t, p, "proxy", 100, func(int) string { return "last month's" })
		wantLoginAfter(t, p, "proxy", time.Second)
		if !p.isBeingGuessed("alice") {
			t.Error("the right password would be answered sooner than the guesses around it")
		}

		time.Sleep(distrust - 2*time.Second)
		if p.isBeingGuessed("alice") {
			t.Error("logins are still slowed, long after the last guess")
		}
		guess(t, p, "guesser", 100, different)
		wantLoginAfter(t, p, "proxy", time.Second)
		time.Sleep(time.Second)
		guess(t, p, "guesser", 100, different)
		wantLoginAfter(t, p, "proxy", 0)
	})
}

func TestALineIsBoundedAndNoOneAddressFillsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPasswords()
		wantLoginAfter(t, p, "worker", 0)
		wantTurnedAway := func(address string) {
			if _, err := tryAlice(t.Context(), p, address, alicePassword); !errors.Is(err, errTooManyLogins) {
				t.Errorf("a login from %s beyond the bound: got %v", address, err)
			}
		}
		for i := range maxInLine / maxFromAddress {
			guess(t, p, fmt.Sprint("guesser", i), maxFromAddress, different)
			wantTurnedAway(fmt.Sprint("guesser", i))
		}
		wantTurnedAway("newcomer")
		wantLoginAfter(t, p, "worker", 0)

		time.Sleep(maxInLine * guessInterval)
		synctest.Wait()
		if len(p.lines) != 0 {
			t.Errorf("%d lines outlive their logins", len(p.lines))
		}
	})
}

func TestHashingIsBoundedAndDoneOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		occupy := func(p *passwords) {
			for range cap(p.hashing) {
				p.hashing <- struct{}{}
			}
			time.AfterFunc(time.Minute, func() {
				for range cap(p.hashing) {
					p.hashing.release()
				}
			})
		}
		p := newPasswords()
		occupy(p)
		wantLoginAfter(t, p, "first", time.Minute)
		time.Sleep(time.Second)
		occupy(p)
		wantLoginAfter(t, p, "second", 0)
		time.Sleep(time.Minute)
	})
}

func TestAChangedPasswordIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPasswords()
		wantLoginAfter(t, p, "worker", 0)
		changed, login := newAccount(model.User{Name: "alice"}), Login{User: "alice", Password: alicePassword, Address: "worker"}
		if right, _ := p.check(t.Context(), changed, login); right || p.skipsLine(changed, login) {
			t.Error("the old password still works")
		}
	})
}
